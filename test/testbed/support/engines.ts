import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { afterEach, beforeAll, beforeEach } from "vitest";
import { DockerRuntime } from "../../../agent/runtimes/docker/index.ts";
import { aLaunch, OWNER } from "../../../agent/runtimes/launch.fixture.ts";
import type { Launch } from "../../../agent/runtimes/runtime.ts";
import type { Template } from "../../../schemas/protocol/template.ts";
import type { Host } from "./host.ts";
import { describeOnTestbed } from "./suite.ts";
import { type Testbed, WEB } from "./testbed.ts";

/** The Docker runtime, aimed at a real engine. */
export class Rig {
  readonly host: Host;
  runtime: DockerRuntime;

  constructor(
    readonly testbed: Testbed,
    readonly engine: "Docker" | "Podman",
  ) {
    this.host = testbed.hosts[1] as Host;
    this.runtime = this.newRuntime();
  }

  /** A tmpfs that the engine can see too: Podman's /run and /dev/shm are its own here. */
  get secretsFolder(): string {
    return `${this.host.folder}/memory`;
  }

  /** As an agent that has just started has it. */
  newRuntime(secretsFolder = this.secretsFolder): DockerRuntime {
    return new DockerRuntime(this.host.dockerHost, { folder: this.host.folder, secretsFolder });
  }

  async create(template: Partial<Template> = {}, task: Partial<Launch> = {}) {
    const launch = aLaunch({ image: WEB, ...template }, task);
    await this.runtime.prepare(launch, new AbortController().signal);
    return { id: await this.runtime.create(OWNER, launch), launch };
  }

  async run(template: Partial<Template> = {}, task: Partial<Launch> = {}) {
    const { id, launch } = await this.create(template, task);
    await this.runtime.start(id, launch);
    return { id, launch, sh: (script: string) => this.host.docker("exec", id, "sh", "-c", script) };
  }

  instances = async () => (await this.runtime.observe(OWNER)).instances;

  /** Puts a variant of the web image in the registry. `changes` are Dockerfile instructions. */
  async publish(image: string, ...changes: string[]): Promise<void> {
    const builder = this.testbed.hosts[0] as Host;
    const base = await builder.docker("create", WEB);
    await builder.docker("commit", ...changes.flatMap((change) => ["--change", change]), base, image);
    await builder.docker("push", image);
  }
}

/** Defines the same suite for each engine. Every test starts with a new runtime and no containers. */
export function describeOnEachEngine(title: string, label: string, define: (rig: Rig) => void): void {
  for (const engine of ["Docker", "Podman"] as const) {
    const needs = { label: `${label}_${engine}`, hosts: 2, programs: engine === "Podman" ? ["podman"] : [] };
    describeOnTestbed(`${title}, on ${engine}`, needs, (testbed) => {
      const rig = new Rig(testbed, engine);
      beforeAll(async () => {
        // The runtime is in this process, which doesn't share the host's mounts.
        const memory = mkdtempSync("/dev/shm/muster-");
        const bind = ["--mkdir", "--bind", memory, rig.secretsFolder];
        execFileSync("mount", bind);
        await rig.host.run("mount", ...bind);
        if (engine === "Podman") await rig.host.switchToPodman();
        return () => rmSync(memory, { recursive: true });
      });
      beforeEach(() => {
        rig.runtime = rig.newRuntime();
      });
      afterEach(() => rig.host.removeContainers());
      define(rig);
    });
  }
}
