// A real Kubernetes API server on loopback, with no nodes and no controllers. It is only asked for dry runs.
import { spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { eventually } from "../support/muster.ts";

export const API_SERVER_PROGRAMS = ["kube-apiserver", "etcd"];

/** The kinds that it is asked about, each under the version that it still serves. */
const VERSIONS = { Deployment: "apps/v1", DaemonSet: "apps/v1", Job: "batch/v1", CronJob: "batch/v1", Pod: "v1" };

export interface ApiServer {
  /** The object with its defaults filled in. One of another kind is given back as it is. */
  withDefaults(object): Promise<object>;
  stop(): Promise<unknown>;
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

export async function startApiServer(folder: string): Promise<ApiServer> {
  mkdirSync(folder, { recursive: true });
  const token = randomUUID();
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2_048 });
  writeFileSync(join(folder, "key"), privateKey.export({ type: "pkcs8", format: "pem" }));
  writeFileSync(join(folder, "tokens"), `${token},tester,1,system:masters\n`);
  const [port, ...etcdPorts] = await freePorts(3);
  const [etcd, peer] = etcdPorts.map((port) => `http://127.0.0.1:${port}`);

  let log = "";
  const children = [
    `etcd --data-dir=etcd --unsafe-no-fsync --listen-client-urls=${etcd} --advertise-client-urls=${etcd}
     --listen-peer-urls=${peer} --initial-advertise-peer-urls=${peer} --initial-cluster=default=${peer}`,
    `kube-apiserver --etcd-servers=${etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port=${port}
     --endpoint-reconciler-type=none --cert-dir=. --token-auth-file=tokens --service-cluster-ip-range=10.0.0.0/24
     --service-account-key-file=key --service-account-signing-key-file=key --service-account-issuer=https://127.0.0.1
     --allow-privileged --disable-admission-plugins=ServiceAccount,Priority,DefaultTolerationSeconds`,
  ].map((line) => {
    const [program, ...args] = line.split(/\s+/);
    const child = spawn(program, args, {
      cwd: folder,
      env: { PATH: process.env.PATH },
      stdio: ["ignore", "ignore", "pipe"],
    });
    child.stderr.on("data", (text) => {
      log = (log + text).slice(-2_000);
    });
    return { child, ended: once(child, "close") };
  });
  const stop = () => Promise.all(children.map(({ child, ended }) => child.kill("SIGKILL") && ended));

  async function withDefaults(object) {
    const apiVersion = VERSIONS[object.kind];
    if (!apiVersion) return object;
    const group = apiVersion === "v1" ? "api/v1" : `apis/${apiVersion}`;
    const outgoing = request(
      `https://127.0.0.1:${port}/${group}/namespaces/default/${object.kind.toLowerCase()}s?dryRun=All`,
      {
        method: "POST",
        ca: readFileSync(join(folder, "apiserver.crt")),
        headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      },
    );
    const { metadata, spec } = object;
    // Old versions needed no selector.
    const selector = apiVersion === "apps/v1" ? { matchLabels: spec.template.metadata.labels } : undefined;
    outgoing.end(
      JSON.stringify({ ...object, apiVersion, metadata: { name: metadata.name }, spec: { selector, ...spec } }),
    );
    const [response] = await once(outgoing, "response");
    const answer = (await json(response)) as { message: string; spec: object };
    if (response.statusCode !== 201) throw new Error(answer.message);
    return { ...object, apiVersion, spec: answer.spec };
  }

  const probe = { kind: "Pod", metadata: { name: "a" }, spec: { containers: [{ name: "a", image: "a" }] } };
  await eventually(() => withDefaults(probe), 90_000).catch(async (cause) => {
    await stop();
    throw new Error(`the API server didn't start: ${log}`, { cause });
  });
  return { withDefaults, stop };
}
