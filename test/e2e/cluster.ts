// One server for a file of tests, and a cluster of its own for each test.
import { split } from "shlex";
import { afterAll, beforeAll, expect } from "vitest";
import type { MusterClient } from "../../client/index.ts";
import type { ClusterUpdate } from "../../schemas/api/cluster.ts";
import { type Agent, eventually, type Result, type Run, Sandbox, type Server } from "../support/muster.ts";

/** Spares a waiting command the default monitor period. */
export const QUICK = "--update-monitor 0s";
export const SLEEPER = `${QUICK} --process -- sleep 600`;

export class TestCluster {
  readonly api: MusterClient;
  readonly env: NodeJS.ProcessEnv;

  constructor(
    readonly sandbox: Sandbox,
    readonly server: Server,
    readonly name = "default",
  ) {
    this.api = server.client(name);
    this.env = { ...server.env, MUSTER_CLUSTER: name };
  }

  /** `line` is split as a shell would split it. */
  start(line: string, stdin?: string): Run {
    return this.sandbox.start(split(line), { env: this.env, stdin });
  }

  run(line: string, stdin?: string): Promise<Result> {
    return this.start(line, stdin).result;
  }

  async succeed(line: string, stdin?: string): Promise<Result> {
    const result = await this.run(line, stdin);
    expect(result, `muster ${line}: ${result.stderr}`).toMatchObject({ code: 0 });
    return result;
  }

  async json(line: string): Promise<unknown> {
    return JSON.parse((await this.succeed(`${line} --json`)).stdout);
  }

  async table(line: string): Promise<Record<string, string>[]> {
    return parseTable((await this.succeed(line)).stdout);
  }

  /** Starts the node's agent, or starts it again, and waits until the node is ready. */
  async join(name: string, ...flags: string[]): Promise<Agent> {
    const { token } = await this.api.createToken({ role: "join" });
    const data = `${this.sandbox.folder}/${this.name}/${name}`;
    const agent = this.sandbox.startAgent({
      url: this.server.url,
      token,
      name,
      data,
      flags: ["--allow-process", ...flags],
    });
    await eventually(async () =>
      expect(await this.api.getNode(name), agent.run.stderr).toMatchObject({ status: "ready" }),
    );
    return agent;
  }
}

export function useServer(): (settings?: ClusterUpdate) => Promise<TestCluster> {
  const sandbox = new Sandbox();
  let server: Server;
  let clusters = 0;
  beforeAll(async () => {
    server = await sandbox.startServer();
  });
  afterAll(() => sandbox.dispose());

  return async (settings) => {
    const { name } = await server.client().createCluster({ name: `cluster-${++clusters}`, ...settings });
    return new TestCluster(sandbox, server, name);
  };
}

/** Cuts rows where their headings start, so a table that isn't aligned reads as nonsense. */
export function parseTable(text: string): Record<string, string>[] {
  const [head = "", ...rows] = text.trimEnd().split("\n");
  const headings = [...head.matchAll(/\S+(?: \S+)*/g)];
  return rows.map((row) =>
    Object.fromEntries(
      headings.map((heading, column) => [heading[0], row.slice(heading.index, headings[column + 1]?.index).trimEnd()]),
    ),
  );
}

export function expectOneError(result: Result, code: number, message: string | RegExp): void {
  expect(result.stderr).toMatch(/^error: [^\n]+\n$/);
  expect(result.stderr).toMatch(message);
  expect(result).toMatchObject({ code, stdout: "" });
}
