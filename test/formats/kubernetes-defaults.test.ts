import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { notInstalled } from "../support/programs.ts";
import { describeUnless } from "../support/requirements.ts";
import { API_SERVER_PROGRAMS, type ApiServer, startApiServer } from "./api-server.ts";
import { CORPUS, convertCorpus } from "./corpus.ts";
import { againstDefaults } from "./kubernetes-defaults.ts";
import { aFolder, scratch } from "./support.ts";

const template = (pod = "", container = "") =>
  `template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a, ${container}}], ${pod}}}`;
const ONCE = template("restartPolicy: Never");
const VOLUMES =
  "volumes: [{name: a}, {name: b, secret: {secretName: s, items: [{key: k, path: k}]}}, {name: c, hostPath: {path: /c}}]";
const MOUNTS = "volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}, {name: c, mountPath: /c}]";

describeUnless(notInstalled(API_SERVER_PROGRAMS).join(" and "), "beside a Kubernetes API server", () => {
  let server: ApiServer;
  beforeAll(async () => {
    server = await startApiServer(join(scratch, "api-server"));
    return server.stop;
  });

  it.each([
    ["Deployment", template()],
    ["Deployment", `strategy: {type: RollingUpdate}, ${template()}`],
    ["Deployment", `strategy: {rollingUpdate: {maxUnavailable: 0}}, ${template()}`],
    ["Deployment", `strategy: {rollingUpdate: {maxSurge: 0}}, ${template()}`],
    ["Deployment", template(VOLUMES, MOUNTS)],
    ["Deployment", template("", "livenessProbe: {httpGet: {port: 80}}, startupProbe: {tcpSocket: {port: 80}}")],
    ["DaemonSet", template("hostNetwork: true", "ports: [{containerPort: 80}]")],
    ["DaemonSet", `updateStrategy: {rollingUpdate: {maxUnavailable: 2}}, ${template()}`],
    ["Job", ONCE],
    ["Job", `completions: 3, ${ONCE}`],
    ["Job", `parallelism: 3, ${ONCE}`],
    ["CronJob", `schedule: 0/5 * * * *, jobTemplate: {spec: {${ONCE}}}`],
    ["Pod", "containers: [{name: a, image: 'a:1', resources: {limits: {cpu: 1, memory: 1Gi}}}]"],
  ])("has its defaults for a %s with %s", async (kind, spec) => {
    const folder = aFolder({ file: `{apiVersion: v1, kind: ${kind}, metadata: {name: a}, spec: {${spec}}}` });
    expect(await againstDefaults(server, [join(folder, "file")])).toEqual([]);
  });

  // The corpus's own tests say so where it is missing.
  it.runIf(CORPUS)("has its defaults for the public files", async () => {
    for (const { name, paths, workload } of await convertCorpus("kubernetes", scratch))
      if (workload) expect.soft(await againstDefaults(server, paths), name).toEqual([]);
  });
});
