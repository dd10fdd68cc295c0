import { expect, it } from "vitest";
import type { Cluster } from "./support/cluster.ts";
import { LOGIN, PRIVATE_REGISTRY, startPrivateRegistry } from "./support/private-registry.ts";
import { describeScenarios } from "./support/scenario.ts";
import { REGISTRY } from "./support/testbed.ts";

const MANIFEST = "application/vnd.docker.distribution.manifest.v2+json";
const INDEX = "application/vnd.docker.distribution.manifest.list.v2+json";

/** Run on the hub: points a tag at an index of the web images, given as TAG:ARCHITECTURE, and prints its digest. */
const PUT_INDEX = `
  const [tag, ...entries] = process.argv.slice(1);
  const base = "http://${REGISTRY}/v2/web/manifests/";
  const manifests = await Promise.all(entries.map(async (entry) => {
    const [source, architecture] = entry.split(":");
    const answer = await fetch(base + source, { headers: { accept: "${MANIFEST}" } });
    const [size, digest] = [(await answer.text()).length, answer.headers.get("docker-content-digest")];
    return { mediaType: "${MANIFEST}", size, digest, platform: { os: "linux", architecture } };
  }));
  const body = JSON.stringify({ schemaVersion: 2, mediaType: "${INDEX}", manifests });
  const answer = await fetch(base + tag, { method: "PUT", headers: { "content-type": "${INDEX}" }, body });
  console.log(answer.headers.get("docker-content-digest"));`;

const needs = { label: "tags", hosts: 4, programs: ["podman"] };

describeScenarios("moving tags on real hosts", needs, ({ testbed, hosts, aCluster }) => {
  const [docker, ...spare] = hosts;

  /** Clearing a cluster away gives each host Docker again, so a host serves as Podman for one test. */
  async function aHostWith(engine: string) {
    const host = engine === "Docker" ? docker : spare.shift();
    if (host !== docker) await host.switchToPodman();
    return host;
  }

  /** Makes the tag a multi-platform image, whose page on this platform is `edition`. */
  function publish(tag: string, edition: 1 | 2, otherPlatform = "s390x") {
    const entries = [
      `${edition}:${process.arch === "x64" ? "amd64" : process.arch}`,
      `${3 - edition}:${otherPlatform}`,
    ];
    return testbed.hub.run(process.execPath, "--input-type=module", "-e", PUT_INDEX, tag, ...entries);
  }

  function apply(cluster: Cluster, service: object, ...flags: string[]) {
    const web = { deploy: { mode: "global", update_config: { monitor: "0s" } }, stop_grace_period: "0s", ...service };
    const file = JSON.stringify({ services: { web } });
    return cluster.attempt(["apply", "-f", "-", "--name=shop", "--timeout=60s", ...flags], file);
  }

  const onAll = async (read) => (await Promise.all(hosts.map(read))).flat();
  const runs = () => onAll((host) => host.runs("shop_web"));
  const pages = () =>
    onAll(async (host) =>
      Promise.all((await host.running("shop_web")).map((id) => host.docker("exec", id, "cat", "/www/index.html"))),
    );
  const pin = async (cluster: Cluster) => (await cluster.services())[0].digest;

  it("deploys a tag that has moved, as one digest, and restarts nothing for one that hasn't", async () => {
    const cluster = await aCluster();
    const web = { image: `${REGISTRY}/web:stable`, pull_policy: "always" };
    const [first] = await Promise.all([publish("stable", 1), cluster.join(docker, await aHostWith("Podman"))]);
    expect(await apply(cluster, web)).toMatchObject({ code: 0, stderr: expect.stringContaining(first) });
    const before = await runs();
    expect(await apply(cluster, web)).toMatchObject({ code: 0 });
    expect([before.length, await runs()]).toEqual([2, before]);

    const second = await publish("stable", 2);
    const changed = { ...web, environment: { EDITION: "2" } };
    expect(await apply(cluster, changed)).toMatchObject({ code: 0 });
    expect([await pages(), await pin(cluster)]).toEqual([["2", "2"], second]);

    await publish("stable", 1);
    const lazy = { ...changed, pull_policy: "missing" };
    expect(await apply(cluster, lazy)).toMatchObject({ code: 0 });
    expect(await apply(cluster, lazy, "--pull", "--dry-run")).toMatchObject({ code: 0 });
    expect(await pages()).toEqual(["2", "2"]);
    expect(await apply(cluster, lazy, "--pull")).toMatchObject({ code: 0 });
    expect([await pages(), await pin(cluster)]).toEqual([["1", "1"], first]);
  });

  it.each(["Docker", "Podman"])("finds on %s the digest of the index, as a task's pull does", async (engine) => {
    const host = await aHostWith(engine);
    const cluster = await aCluster();
    const web = { image: `${REGISTRY}/web:multi` };
    const [index] = await Promise.all([publish("multi", 1, "riscv64"), cluster.join(host)]);
    expect(await apply(cluster, web)).toMatchObject({ code: 0 });
    const before = await runs();
    expect(await apply(cluster, web, "--pull")).toMatchObject({ code: 0 });
    expect([await runs(), await pin(cluster)]).toEqual([before, index]);

    const next = await publish("multi", 1, "ppc64le");
    expect((await apply(cluster, web, "--pull", "--dry-run")).stderr).toContain(next);
  });

  it.each(["Docker", "Podman"])(
    "looks a tag up on %s with the cluster's login, and fails once the registry is away",
    async (engine) => {
      const host = await aHostWith(engine);
      const cluster = await aCluster();
      const web = { image: `${PRIVATE_REGISTRY}/web:secret`, pull_policy: "always" };
      const storage = `${testbed.folder}/registry`;
      const [stopRegistry] = await Promise.all([
        startPrivateRegistry(host, storage),
        publish("secret", 1),
        cluster.join(host),
      ]);
      expect(await apply(cluster, web, "--pull")).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/auth|credentials/),
      });
      expect(await cluster.services()).toEqual([]);

      const login = ["registry", "login", PRIVATE_REGISTRY, "--username", LOGIN.username, "--password-stdin"];
      await cluster.attempt(login, LOGIN.password);
      expect(await apply(cluster, web, "--pull")).toMatchObject({ code: 0 });
      await publish("secret", 2);
      expect(await apply(cluster, web, "--pull")).toMatchObject({ code: 0 });
      expect(await pages()).toEqual(["2"]);
      const before = await runs();
      expect(await apply(cluster, web, "--pull")).toMatchObject({ code: 0 });

      await stopRegistry();
      const refused = await apply(cluster, { ...web, environment: { EDITION: "3" } }, "--pull");
      expect(refused).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/connection refused.*nothing was applied/s),
      });
      expect(await apply(cluster, web)).toMatchObject({
        code: 0,
        stderr: expect.stringMatching(/warning: can't look up/),
      });
      expect(await runs()).toEqual(before);
    },
  );

  it("under never, runs the node's own image though the registry has another", async () => {
    const cluster = await aCluster();
    const image = `${REGISTRY}/web:own`;
    await Promise.all([publish("own", 2), cluster.join(docker), docker.docker("tag", `${REGISTRY}/web:1`, image)]);
    expect(await apply(cluster, { image, pull_policy: "never" }, "--pull")).toMatchObject({ code: 0 });
    expect(await pages()).toEqual(["1"]);
  });

  it("applies under a policy to a cluster without nodes, but not with --pull", async () => {
    const cluster = await aCluster();
    const [web, stderr] = [{ image: `${REGISTRY}/web` }, expect.stringContaining("no node is ready")];
    expect(await apply(cluster, web, "--detach", "--pull")).toMatchObject({ code: 1, stderr });
    expect(await apply(cluster, web, "--detach")).toMatchObject({ code: 0, stderr });
  });
});
