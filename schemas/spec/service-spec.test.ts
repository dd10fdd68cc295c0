import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { describeIssues } from "../api/error.ts";
import { formatBytes, parseBytes } from "../primitives/bytes.ts";
import { formatDuration, parseDuration } from "../primitives/duration.ts";
import { registryOf } from "../primitives/registry-host.ts";
import { controlPlaneUrl } from "../primitives/url.ts";
import { escapePlaceholders, expand } from "./placeholders.ts";
import { ServiceSpec } from "./service-spec.ts";

const problem = (fields) => {
  const { error } = ServiceSpec.safeParse({ name: "web", image: "web:1", ...fields });
  return error && describeIssues(error);
};
const PROCESS = { image: undefined, command: ["run"] };
const tmpfs = (target) => ({ type: "tmpfs", target });

describe("a spec", () => {
  it.each([
    [{ image: undefined }, "image: is required, or else a command"],
    [{ ...PROCESS, privileged: true }, "privileged: needs an image"],
    [{ ...PROCESS, secrets: [{ source: "a" }] }, "secrets[0].env: is required"],
    [{ ...PROCESS, ports: [{}] }, "ports[0].name: is required"],
    [{ ports: [{ published: 80 }] }, "ports[0].target: is required"],
    [{ network: "host", ports: [{ target: 80, published: 81 }] }, "ports[0].published: must equal the target"],
    [{ ports: [1, 2].map((target) => ({ target, published: 80 })) }, "ports[1].published: 80/tcp is given twice"],
    [{ mounts: [tmpfs("/a/"), tmpfs("//a")] }, "mounts[1].target: //a is mounted twice"],
    [
      { mounts: [tmpfs("/run/secrets/a")], secrets: [{ source: "a" }] },
      "secrets[0].target: /run/secrets/a is mounted twice",
    ],
    [{ mounts: [{ type: "volume", source: "../x", target: "/x" }] }, "mounts[0].source: must start with a letter"],
    [{ env: { A: "" }, secrets: [{ source: "a", env: "A" }] }, "secrets[0].env: A is set twice"],
    [
      { resources: { reservations: { cpus: 2 }, limits: { cpus: 1 } } },
      "resources.reservations.cpus: must not be more",
    ],
    [{ containerLabels: { "muster.node": "x" } }, "the prefix muster. is reserved"],
    [{ healthcheck: { command: ["x"], tcp: { port: 1 } } }, "healthcheck: may have only one of command and tcp"],
    [{ healthcheck: { http: { port: "admin" } } }, "healthcheck.http.port: no port is named admin"],
    [{ schedule: { cron: "@daily" } }, "schedule: doesn't apply to a replicated service"],
    [{ mode: "job", restart: { condition: "any" } }, "restart.condition: can't be any for a job"],
    [{ network: "host", networks: [{ name: "n" }] }, "networks: can't be joined from the host's network"],
    [{ env: { A: "{{.Node.Hostnme}}" } }, "env.A: {{.Node.Hostnme}} is not one of Node.ID"],
    [{ constraints: ["engine.labels.a==b"] }, "constraints[0]: must start with node.labels.KEY"],
    [{ update: { parallelism: "0%" } }, "update.parallelism:"],
  ])("that contradicts itself is refused: %j", (fields, message) => {
    expect(problem(fields)).toContain(message);
  });

  it.each([
    "nginx",
    "a/b_c__d-e.f:V1.2",
    "10.0.0.1:5000/web:1",
    "[::1]:5000/web",
    `ghcr.io/a/b:1@sha256:${"0".repeat(64)}`,
  ])("may have the image %s", (image) => expect(problem({ image })).toBeUndefined());

  it("is checked quickly, whatever its image looks like", () => {
    // A pattern that backtracks would never return from these.
    for (const unit of ["a", "a-", "a.", "a/", "a_"])
      expect(problem({ image: `${unit.repeat(250)}!` })).toContain("image:");
  });
});

describe("plain values", () => {
  it("durations read back as they were written", () => {
    fc.assert(
      fc.property(fc.nat(1e9), (ms) => parseDuration(formatDuration(ms)) === ms),
      { seed: 1 },
    );
    expect(["1.5s", "1h30m", "10", "-1s", "1 s", ""].map(parseDuration)).toEqual([1_500, 5_400_000, ...Array(4)]);
  });

  it("sizes are powers of 1,024", () => {
    expect(["512", "1k", "1.5MiB", "2GB", "lots"].map(parseBytes)).toEqual([512, 1_024, 1_572_864, 2 ** 31, undefined]);
    expect([0, 1_023, 1_536, 2 ** 30].map(formatBytes)).toEqual(["0 B", "1023 B", "1.5 KiB", "1 GiB"]);
  });

  it("placeholders expand, other braces don't, and escaped text comes back whole", () => {
    expect(expand("{{ .Task.Slot }}:{{.Names}}:{{.Port.web}}", (name) => name)).toBe("Task.Slot:{{.Names}}:Port.web");
    const text = fc
      .array(fc.constantFrom("{", "{{", "}}", '"', ".Task.Slot", ".Node.X", " ", "a"))
      .map((parts) => parts.join(""));
    fc.assert(
      fc.property(text, (one) => expand(escapePlaceholders(one), () => "!") === one),
      { seed: 1, numRuns: 2_000 },
    );
  });

  it("an image's registry is found as Docker finds it", () => {
    const images = [
      "nginx",
      "team/app",
      "index.docker.io/team/app",
      "GHCR.io/a",
      "localhost/a",
      "host:5000/a",
      "app:1.2",
    ];
    expect(images.map(registryOf)).toEqual([
      "docker.io",
      "docker.io",
      "docker.io",
      "ghcr.io",
      "localhost",
      "host:5000",
      "docker.io",
    ]);
  });

  it("plain HTTP is only for loopback, unless it is asked for", () => {
    expect(controlPlaneUrl("http://127.0.0.1:8787/", false)).toBe("http://127.0.0.1:8787");
    expect(controlPlaneUrl("http://10.0.0.1/muster/", true)).toBe("http://10.0.0.1/muster");
    expect(() => controlPlaneUrl("http://127.0.0.1.example.com", false)).toThrow("--insecure");
  });
});
