import type { KeyHandlers } from "../reader/field.ts";
import { all, noted, readElsewhere, refused, unlessDefault } from "../reader/key-handlers.ts";
import { duration } from "../reader/units.ts";
import { driverHandlers } from "./driver.ts";
import { restart } from "./lifecycle.ts";
import { readMounts } from "./mounts.ts";
import { readNetwork } from "./network.ts";
import { placementHandlers } from "./placement.ts";
import { fixed, onNode, runtimeValue } from "./runtime.ts";
import { readServices } from "./services.ts";
import { block, DEFAULT_RESOURCES, eachBlock, entriesOf, MHZ_PER_CORE, type TaskContext } from "./task-context.ts";

const MIB = 2 ** 20;

/** What a job, a group and a task may each have. */
export const sharedHandlers = ({ draft }: TaskContext): KeyHandlers => ({
  ...placementHandlers(draft),
  meta: eachBlock((meta) =>
    meta.eachEntry((key, value) => draft.put(value, { labels: { [key]: value.data === null ? "" : value.text() } })),
  ),
  ...all("vault secret", refused('Muster has no Vault, so use "muster secret create" and a Compose or Muster file')),
  consul: noted("Muster has no Consul"),
});

function readResources({ draft, task, isProcess }: TaskContext): void {
  const resources = block(task, "resources");
  resources?.read({
    ...all("cpu cores memory memory_max network", readElsewhere),
    ...all("disk iops secrets numa", noted("only CPU and memory are reserved")),
    device: refused("Muster doesn't schedule devices, so use the driver's devices and a constraint"),
  });
  const [cpu, cores, memory, most] = ["cpu", "cores", "memory", "memory_max"].map((name) => resources?.get(name));
  const cpus = cores?.integer() || (cpu?.integer() ?? DEFAULT_RESOURCES.cpu) / MHZ_PER_CORE;
  cpu?.note(`is reserved at ${MHZ_PER_CORE} MHz to a core`);
  cores?.note("are reserved, but the task isn't pinned to them");
  const reserved = memory?.integer() ?? DEFAULT_RESOURCES.memory;
  const limit = most?.integer() || reserved;
  draft.put(cpu ?? task, { resources: { reservations: { cpus } } });
  draft.put(memory ?? task, { resources: { reservations: { memoryBytes: reserved * MIB } } });
  if (!isProcess && limit !== -1)
    draft.put(most ?? memory ?? task, { resources: { limits: { memoryBytes: limit * MIB } } });
}

/** Nomad gives every task its NOMAD_ variables. Those that the task's scripts read are passed on. */
function passNomadVariables(context: TaskContext): void {
  for (const field of context.task.walk()) {
    for (const [, name = ""] of typeof field.data === "string"
      ? field.data.matchAll(/\$\{?(NOMAD_\w+)(?![\w-]*\})/g)
      : []) {
      field.attempt(context.draft.take(() => ({ env: { [name]: runtimeValue(context, field, name) } })));
    }
  }
}

function warnOfApis({ task, config }: TaskContext): void {
  const image = config?.get("image");
  const mention = image?.find(/fabio/) ?? task.find(/consul|nomad_sd|providers\.nomad/i);
  if (mention && !mention.key.includes(".service")) {
    mention.note(
      "Muster has neither Consul's API nor Nomad's: a program that expects one starts, but may do nothing useful",
    );
  }
}

export function readTask(context: TaskContext): void {
  const { draft, task, config } = context;
  // Ports and variables come first, since any other text may refer to them.
  task.attempt(() => readNetwork(context));
  task.attempt(() => readResources(context));
  task.attempt(() => {
    const values = entriesOf(task, "env").map(([name, field]) => ({
      name,
      field,
      value: field.data === null ? undefined : field.attempt(() => onNode(context, field)),
    }));
    for (const { name, field, value } of values) draft.put(field, { env: { [name]: value } });
  });
  task.attempt(() => readMounts(context));

  task.read({
    ...all("driver config resources env template volume_mount service leader", readElsewhere),
    ...sharedHandlers(context),
    user: draft.take((field) => ({ user: fixed(context, field) || undefined })),
    kill_signal: draft.take((field) => ({ stopSignal: field.text().toUpperCase() })),
    kill_timeout: draft.take((field) => ({ stopGracePeriod: duration(field) })),
    shutdown_delay: draft.take((field) => ({ shutdownDelay: duration(field) })),
    restart: restart(context),
    logs: noted("the engine keeps the logs"),
    identity: noted("tasks get no token for Nomad's API"),
    ...all("action scaling", noted("Muster runs no actions and no autoscaler")),
    artifact: refused("Muster downloads nothing, so put the file in the image or on the nodes"),
    ...all("lifecycle kind", unlessDefault(refused("a group has one task here, so make it a job of its own"))),
    ...all("csi_plugin dispatch_payload schedule", refused("it needs Nomad itself, so remove it")),
  });
  config?.attempt(() => config.read(driverHandlers(context)));
  const needed = context.isProcess ? "command" : "image";
  if (!config?.entries().some(([key]) => key === needed))
    (config ?? task).object(`needs ${config ? needed : "config"}`);
  readServices(context);
  passNomadVariables(context);
  warnOfApis(context);
}
