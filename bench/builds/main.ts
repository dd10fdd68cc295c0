// A change's way from source to two hosts, beside a registry's, and a large layer's. docs/benchmarks.md gives the method.
import { Command } from "@commander-js/extra-typings";
import { eventually, Sandbox } from "../../test/support/muster.ts";
import { Cluster } from "../../test/testbed/support/cluster.ts";
import { ControlPlane } from "../../test/testbed/support/control-plane.ts";
import type { Host } from "../../test/testbed/support/host.ts";
import { REGISTRY, WEB } from "../../test/testbed/support/testbed.ts";
import { onTestbed } from "../on-testbed.ts";
import { peakGrowthMb, workerdOn } from "../process-memory.ts";
import { count, printTable, verdict } from "../scale/tables.ts";
import { median } from "../statistics.ts";

const TARGET_RATIO = 1.2;
const BASE_MEGABYTES = [0, 100, 500];

interface Stage {
  cluster: Cluster;
  nodes: Host[];
  /** Runs a script on the builder, in a folder that lasts, and gives its standard output. */
  sh(script: string): Promise<string>;
}

async function seconds(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1_000;
}

const withData = (megabytes: number) => `FROM ${WEB}\nRUN head -c ${megabytes * 1e6} /dev/urandom > /data`;

const stack = (source: object, port: number) =>
  JSON.stringify({
    services: {
      web: {
        ...source,
        ports: [`${port}:80`],
        stop_signal: "SIGKILL",
        deploy: { mode: "global", update_config: { parallelism: 0, monitor: "0s" } },
      },
    },
  });

async function oneLineChange({ nodes, sh }: Stage, megabytes: number, rounds: number): Promise<string[]> {
  const image = `${REGISTRY}/app:$VERSION`;
  const ways = {
    registry: { port: 8081, source: { image }, before: `docker build -t ${image} . && docker push ${image} &&` },
    muster: { port: 8082, source: { build: "." }, before: "" },
  };
  await sh(`mkdir -p app; echo '${withData(megabytes)}\nCOPY index.html /www/' > app/Dockerfile`);
  const samples = { registry: [] as number[], muster: [] as number[] };
  // The first round sends the base, and isn't counted.
  for (let round = 0; round <= rounds; round++) {
    for (const name of ["registry", "muster"] as const) {
      const [{ port, source, before }, version] = [ways[name], `${name}-${megabytes}-${round}`];
      const taken = await seconds(async () => {
        await sh(`cd app; export VERSION=${version}; echo $VERSION > index.html
          ${before} muster apply --name ${name} -f - <<< '${stack(source, port)}'`);
        const served = async (node: Host) => {
          if (!(await node.fetch(`http://127.0.0.1:${port}/`)).includes(version)) throw new Error("the page is old");
        };
        await Promise.all(nodes.map((node) => eventually(() => served(node))));
      });
      if (round > 0) samples[name].push(taken);
    }
  }
  const [theirs, ours] = [median(samples.registry), median(samples.muster)];
  const figures = [theirs, ours, ours / theirs].map((figure) => count(figure, 2));
  return [`${2 + megabytes} MB`, ...figures, verdict(ours / theirs <= TARGET_RATIO)];
}

async function largeLayer({ cluster, nodes: [node], sh }: Stage, megabytes: number): Promise<void> {
  await sh(`echo '${withData(megabytes)}' | docker build -t large -`);
  const pids = [workerdOn(cluster.controlPlane.testbed), cluster.agents[0]?.pid];
  const row = async (title: string, work: () => Promise<unknown>) => {
    let taken = 0;
    const growth = await peakGrowthMb(pids, async () => {
      taken = await seconds(work);
    });
    return [title, count(taken, 1), ...growth.map((mb) => count(mb))];
  };
  const peakOnExit = `data:text/javascript,process.on('exit',()=>console.log(process.resourceUsage().maxRSS))`;
  let printed = "";
  const up = await row("Up", async () => {
    printed = await sh(`NODE_OPTIONS="--import=${peakOnExit}" muster image push large`);
  });
  const [reference = "", peakKib] = printed.split("\n");
  const down = await row("Down, until it runs", () =>
    cluster.deploy("large", "--timeout=5m", `--constraint=node.name==${node?.name}`, reference),
  );
  printTable(
    `A layer of ${count(megabytes)} MB`,
    ["", "Seconds", "workerd's growth, MB", "The agent's growth, MB", "The CLI's peak, MB"],
    [
      [...up, count((Number(peakKib) * 1_024) / 1e6)],
      [...down, ""],
    ],
  );
}

export async function run(flags: string[]): Promise<void> {
  const { megabytes, rounds, podman } = new Command("builds")
    .option("--megabytes <count>", "in the large layer", Number, 1_000)
    .option("--rounds <count>", "of each change", Number, 7)
    .option("--podman", "build with Podman, which hands over whole images")
    .parse(flags, { from: "user" })
    .opts();
  await onTestbed("builds-bench", 3, async (testbed) => {
    const [controlPlane, sandbox] = [new ControlPlane(testbed), new Sandbox()];
    const [builder, ...nodes] = testbed.hosts as [Host, ...Host[]];
    try {
      if (podman) await builder.switchToPodman();
      await controlPlane.start();
      const cluster = await Cluster.create(controlPlane);
      await cluster.join(...nodes);
      const env = { ...controlPlane.envFor(cluster.name), MUSTER_INSECURE: "1" };
      const sh = async (script: string) => {
        const { code, stdout, stderr } = await sandbox.shell(script, { prefix: builder.prefix, env }).result;
        if (code !== 0) throw new Error(`${script}\nexited with ${code}:\n${stderr}`);
        return stdout;
      };
      const stage = { cluster, nodes, sh };
      const rows: string[][] = [];
      for (const base of BASE_MEGABYTES) rows.push(await oneLineChange(stage, base, rounds));
      const columns = ["Image", "With a registry", "muster apply", "Ratio", `At most ${TARGET_RATIO}`];
      printTable("A one-line change until two hosts serve it, in seconds", columns, rows);
      await largeLayer(stage, megabytes);
      await Promise.all(cluster.agents.map((agent) => agent.kill()));
    } finally {
      await Promise.all([controlPlane.dispose(), sandbox.dispose()]);
    }
  });
}
