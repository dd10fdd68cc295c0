// npm run soak [-- --minutes 10 --seed 1]: random faults over real engines, after which all must agree.
// A seed repeats the order of the faults, though not how they fall against real timing.
import { parseArgs } from "node:util";
import { Cluster } from "../../test/testbed/support/cluster.ts";
import { ControlPlane } from "../../test/testbed/support/control-plane.ts";
import { WEB } from "../../test/testbed/support/testbed.ts";
import { onTestbed } from "../on-testbed.ts";
import { settle } from "./agreement.ts";
import { Dice } from "./dice.ts";
import { faultsOf, inflict } from "./faults.ts";
import { watchMemory } from "./memory.ts";

const WORKLOAD = {
  global: ["--mode=global", "--publish=8080:80"],
  replicated: ["--replicas=4", "--publish=80"],
  fenced: ["--fence-after=6s"],
  stateful: ["--volume=data:/data"],
};

const { values } = parseArgs({ options: { minutes: { type: "string" }, seed: { type: "string" } } });
const { minutes = "10", seed = String(Date.now()) } = values;
const halfMs = Number(minutes) * 30_000;
if (!(halfMs >= 15_000)) {
  console.error("error: --minutes must be a number, 0.5 or more");
  process.exit(2);
}

console.log(`Soaking with --minutes ${minutes} --seed ${seed}`);
const problems = await onTestbed("soak", 3, async (testbed) => {
  const controlPlane = new ControlPlane(testbed);
  try {
    await controlPlane.start();
    return await soak(await Cluster.create(controlPlane, "--down-after=3s", "--prune-after=4s"));
  } finally {
    await controlPlane.dispose();
  }
});
console.log(problems.length > 0 ? `FAILED with --seed ${seed}` : "Passed: engines and API agree, and memory is flat");
for (const problem of problems) console.log(`  ${problem}`);
process.exitCode = problems.length > 0 ? 1 : 0;

async function soak(cluster: Cluster): Promise<string[]> {
  await cluster.join(...cluster.controlPlane.testbed.hosts);
  for (const [name, flags] of Object.entries(WORKLOAD)) await cluster.deploy(name, ...flags, WEB);

  const faults = faultsOf(cluster);
  await inflict(faults, new Dice(`${seed}/first`), halfMs);
  // A process that keeps being killed can't show a leak, so the second half lets Muster's own live.
  const sparing = faults.filter(({ resetsMemory }) => !resetsMemory);
  const growth = await watchMemory(cluster, () => inflict(sparing, new Dice(`${seed}/second`), halfMs));

  const disagreements = await settle(cluster);
  if (disagreements.length > 0) {
    for (const { host, output } of cluster.agents)
      console.log(`${host.name}'s agent last said:\n${output.slice(-4_000)}`);
  }
  return [...disagreements, ...growth];
}
