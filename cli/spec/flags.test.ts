import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "@commander-js/extra-typings";
import { split } from "shlex";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { ServiceSpec, type ServiceSpecInput } from "../../schemas/spec/service-spec.ts";
import { addSpecFlags, applyEdits } from "./flag.ts";
import { SPEC_FLAGS } from "./flags.ts";

const BASE = { name: "web", image: "nginx" };

const HOST_DAEMON = `--privileged --cap-add cap_net_admin --cap-drop ALL --device /dev/fuse:rw --device /dev/sda:/dev/disk
  --pid host --ipc host --sysctl net.core.somaxconn=1024 --ulimit nofile=1024:4096 --ulimit memlock=-1
  --security-opt no-new-privileges --read-only --init -ti --group audio --shm-size 1G --host db:::1
  --host gateway=host-gateway --dns 10.0.0.2 --dns-search lan --dns-option ndots:2 --log-driver syslog
  --log-opt tag=web --limit-pids 50`;

function edit(verb: "create" | "update", spec: ServiceSpecInput, flags: string): ServiceSpecInput {
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  const editsGiven = addSpecFlags(command, SPEC_FLAGS, verb);
  command.parse(split(flags), { from: "user" });
  return applyEdits(spec, editsGiven());
}

const create = (flags: string) => edit("create", BASE, flags);
const update = (createFlags: string, flags: string) => edit("update", create(createFlags), flags);

function fileHolding(contents: string | Buffer): string {
  const folder = mkdtempSync(join(tmpdir(), "muster-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "env"), contents);
  return join(folder, "env");
}

afterEach(() => vi.unstubAllEnvs());

describe("creating", () => {
  it("sets the everyday fields", () => {
    const spec = edit(
      "create",
      { ...BASE, command: ["serve"] },
      `--mode replicated --replicas 3 -l team=a --constraint node.labels.zone==a --placement-pref spread=node.labels.rack
       --replicas-max-per-node 2 --entrypoint "sh -c 'a b'" -e A=1 --container-label b -u app:app -w /srv --hostname h
       --network bridge -p 80 -v /data --reserve-cpu .5 --reserve-memory 64M --limit-cpu 2 --limit-memory 1G
       --restart-condition on-failure --restart-delay 2s --restart-max-attempts 4 --stop-signal SIGQUIT
       --stop-grace-period 1m --fence-after 30s`,
    );

    expect(ServiceSpec.parse(spec)).toEqual({
      ...BASE,
      command: ["serve"],
      mode: "replicated",
      replicas: 3,
      labels: { team: "a" },
      constraints: ["node.labels.zone==a"],
      spread: ["node.labels.rack"],
      maxReplicasPerNode: 2,
      entrypoint: ["sh", "-c", "a b"],
      env: { A: "1" },
      containerLabels: { b: "" },
      user: "app:app",
      workingDir: "/srv",
      hostname: "h",
      network: "bridge",
      ports: [{ target: 80, protocol: "tcp" }],
      mounts: [{ type: "volume", target: "/data" }],
      resources: { reservations: { cpus: 0.5, memoryBytes: 2 ** 26 }, limits: { cpus: 2, memoryBytes: 2 ** 30 } },
      restart: { condition: "on-failure", delay: "2s", maxAttempts: 4 },
      stopSignal: "SIGQUIT",
      stopGracePeriod: "1m",
      fenceAfter: "30s",
    });
  });

  it("sets what a host daemon needs", () => {
    expect(ServiceSpec.parse(create(HOST_DAEMON))).toMatchObject({
      privileged: true,
      capAdd: ["NET_ADMIN"],
      capDrop: ["ALL"],
      devices: [
        { source: "/dev/fuse", permissions: "rw" },
        { source: "/dev/sda", target: "/dev/disk" },
      ],
      hostPid: true,
      hostIpc: true,
      sysctls: { "net.core.somaxconn": "1024" },
      ulimits: [
        { name: "nofile", soft: 1024, hard: 4096 },
        { name: "memlock", soft: -1, hard: -1 },
      ],
      securityOptions: ["no-new-privileges"],
      readOnly: true,
      init: true,
      tty: true,
      stdinOpen: true,
      groups: ["audio"],
      shmSizeBytes: 2 ** 30,
      extraHosts: [
        { host: "db", address: "::1" },
        { host: "gateway", address: "host-gateway" },
      ],
      dns: ["10.0.0.2"],
      dnsSearch: ["lan"],
      dnsOptions: ["ndots:2"],
      logging: { driver: "syslog", options: { tag: "web" } },
      resources: { limits: { pids: 50 } },
    });
  });

  it.each([
    ["all", {}],
    ["2,driver=nvidia", { count: 2, driver: "nvidia" }],
    [`'"device=0,1",capabilities=utility'`, { ids: ["0", "1"], capabilities: ["utility", "gpu"] }],
  ])("asks for --gpus %s", (text, request) => {
    const { deviceRequests, containerRuntime } = ServiceSpec.parse(create(`--gpus ${text} --runtime nvidia`));
    expect([deviceRequests, containerRuntime]).toEqual([[{ capabilities: ["gpu"], ...request }], "nvidia"]);
  });

  it("sets how updates and rollbacks go, where a zero is a value", () => {
    const spec = create(
      `--update-parallelism 25% --update-delay 1s --update-order start-first --update-monitor 0s --update-deadline 1m
       --update-max-failure-ratio .2 --update-failure-action rollback --rollback-parallelism 0 --shutdown-delay 3s`,
    );
    expect(ServiceSpec.parse(spec)).toMatchObject({
      update: {
        parallelism: "25%",
        delay: "1s",
        order: "start-first",
        monitor: "0s",
        deadline: "1m",
        maxFailureRatio: 0.2,
        failureAction: "rollback",
      },
      rollback: { parallelism: 0 },
      shutdownDelay: "3s",
    });
  });

  it("sets a job's schedule", () => {
    expect(
      create("--mode replicated-job --max-concurrent 2 --allow-overlap --time-zone Asia/Tokyo --schedule @daily"),
    ).toEqual({
      ...BASE,
      mode: "job",
      maxConcurrent: 2,
      schedule: { cron: "@daily", timeZone: "Asia/Tokyo", allowOverlap: true },
    });
  });

  it.each([
    ["--health-cmd 'test -f /ok || exit 1'", { command: ["/bin/sh", "-c", "test -f /ok || exit 1"] }],
    ["--health-http 80", { http: { port: 80 } }],
    [
      "--health-header 'Host: a' --health-http https://:web/up?x=1",
      { http: { scheme: "https", port: "web", path: "/up?x=1", headers: { Host: "a" } } },
    ],
    [
      "--health-tcp 5432 --health-retries 2 --health-start-period 1m",
      { tcp: { port: 5432 }, retries: 2, startPeriod: "1m" },
    ],
    ["--health-interval 1s --health-timeout 2s", { interval: "1s", timeout: "2s" }],
    ["--no-healthcheck", { disable: true }],
  ])("reads %s", (flags, healthcheck) => {
    expect(create(flags).healthcheck).toEqual(healthcheck);
  });

  it("reads secrets and configs in both syntaxes", () => {
    expect(
      create(
        "--secret a --secret src=b,target=key,uid=0,gid=5,mode=0400 --secret source=c,env=C --config source=d,target=d.conf,expand",
      ),
    ).toEqual({
      ...BASE,
      secrets: [
        { source: "a" },
        { source: "b", target: "/run/secrets/key", uid: 0, gid: 5, mode: 0o400 },
        { source: "c", env: "C" },
      ],
      configs: [{ source: "d", target: "/d.conf", expand: true }],
    });
  });

  it("keeps zero replicas, and root as user 0", () => {
    expect(create("--replicas 0 -u 0")).toEqual({ ...BASE, replicas: 0, user: "0" });
  });

  it("leaves a clash between two ports for the control plane to name", () => {
    expect(create("-p 80:1 -p 80:2").ports).toHaveLength(2);
  });

  it.each([
    ["--replicas -1", "a whole number"],
    ["--replicas 1e3", "a whole number"],
    ["--mode daemon", "one of replicated, global"],
    ["--update-parallelism some", "a count, or a share"],
    ["--rollback-failure-action rollback", "one of pause, continue"],
    ["--health-http http://example.com:80/", "PORT[/PATH]"],
    ["--secret target=/a", "a source"],
    ["--ulimit nofile", "NAME=SOFT[:HARD]"],
    ["--host db", "HOST:ADDRESS"],
    ["--pid container:a", "one of host"],
    ["--restart-delay 5", "a duration with a unit"],
    ["--limit-memory lots", "a size"],
    ["--limit-cpu 1,5", "a number of CPUs"],
    ["--entrypoint '\"open'", "every quote closed"],
    ["--placement-pref node.labels.zone", "spread=ATTRIBUTE"],
    ["-e =1", "KEY=VALUE"],
    ["--env-file /nonexistent/env", "a readable file"],
    ["--env-add A=1", "unknown option"],
  ])("refuses %s", (flags, message) => {
    expect(() => create(flags)).toThrow(message);
  });
});

describe("variables", () => {
  it("takes a bare name's value from the environment, and skips one that isn't there", () => {
    vi.stubEnv("FROM_SHELL", "yes");
    expect(create("-e FROM_SHELL -e NOT_IN_SHELL -e toString -e EMPTY= -e URL=a=b").env).toEqual({
      FROM_SHELL: "yes",
      EMPTY: "",
      URL: "a=b",
    });
  });

  it("reads a file literally, and lets flags override it wherever they stand", () => {
    const file = fileHolding('\ufeff# comment\r\n\r\n  A="quoted" # kept\r\nB=file\r\n');
    expect(create(`-e B=flag --env-file ${file}`).env).toEqual({ A: '"quoted" # kept', B: "flag" });
  });

  it("takes any line ending for one", () => {
    expect(create(`--env-file ${fileHolding("A=1\rB=2\r\nC=3\n")}`).env).toEqual({ A: "1", B: "2", C: "3" });
  });

  it("names a file's bad line without showing it", () => {
    expect(() => create(`--env-file ${fileHolding("A=1\nexport KEY=hunter2")}`)).toThrow(/^(?!.*hunter2).*line 2/);
  });

  it("refuses a file that isn't UTF-8", () => {
    expect(() => create(`--env-file ${fileHolding(Buffer.from("\ufeffA=1", "utf16le"))}`)).toThrow("UTF-8");
  });
});

describe("updating", () => {
  it("changes only what is named", () => {
    expect(update("-e A=1 --limit-cpu 1 --limit-memory 1G", "--image redis --args 'a \"b c\"' --limit-cpu 2")).toEqual({
      name: "web",
      image: "redis",
      command: ["a", "b c"],
      env: { A: "1" },
      resources: { limits: { cpus: 2, memoryBytes: 2 ** 30 } },
    });
  });

  it("gives back the very same spec when everything is undone", () => {
    const spec = update(
      `-e A=1 -l a --container-label b -p 8080:80 -v d:/d --constraint 'node.name == a' --placement-pref spread=node.name
       --limit-memory 1G -u app --entrypoint sh --restart-delay 1s`,
      `--env-rm A --label-rm a --container-label-rm b --publish-rm 80 --mount-rm /d --constraint-rm node.name==a
       --placement-pref-rm spread=node.name --limit-memory 0 -u '' --entrypoint '' --restart-delay ''`,
    );
    expect(spec).toStrictEqual(BASE);
  });

  it("can undo all that a host daemon was given", () => {
    const spec = update(
      `${HOST_DAEMON} --secret a --config b --health-tcp 1 --update-order start-first --schedule @daily --allow-overlap`,
      `--privileged=false --cap-drop NET_ADMIN --cap-add ALL --device-rm /dev/fuse --device-rm /dev/sda --pid '' --ipc ''
       --sysctl-rm net.core.somaxconn --ulimit-rm nofile --ulimit-rm memlock --security-opt-rm no-new-privileges
       --read-only=false --init=false --tty=false --interactive=false --group-rm audio --shm-size 0 --host-rm db
       --host-rm gateway:host-gateway --dns-rm 10.0.0.2 --dns-search-rm lan --dns-option-rm ndots:2 --log-driver ''
       --limit-pids 0 --secret-rm a --config-rm b --health-tcp '' --update-order '' --schedule ''`,
    );
    expect(spec).toStrictEqual(BASE);
  });

  it("swaps one kind of health check for another, and keeps its timing", () => {
    const spec = update("--health-cmd true --health-interval 1s", "--health-tcp 80");
    expect(spec.healthcheck).toEqual({ tcp: { port: 80 }, interval: "1s" });
  });

  it("puts a secret in the place of the one that had its file or variable", () => {
    const spec = update("--secret a --secret src=a,env=A", "--secret-add src=b,target=a --secret-add src=c,env=A");
    expect(spec.secrets?.map(({ source }) => source)).toEqual(["b", "c"]);
  });

  it("removes before it adds", () => {
    expect(update("-p 8080:80", "--publish-add 9090:80 --publish-rm 80").ports).toMatchObject([{ published: 9090 }]);
  });

  it("replaces what an addition would clash with, in its place", () => {
    const spec = update("-p 1:1 -p 2:2 -v a:/a -v b:/b", "--publish-add 1:9 --volume-add c:/a");
    expect(spec.ports?.map((port) => port.target)).toEqual([9, 2]);
    expect(spec.mounts).toMatchObject([{ source: "c" }, { source: "b" }]);
  });

  it("changes nothing when repeated", () => {
    const flags = "--publish-add 80 --constraint-add node.name==a --env-add A=1 --tmpfs-add /t";
    const once = update("", flags);
    expect(edit("update", once, flags)).toEqual(once);
  });
});
