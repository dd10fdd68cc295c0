// The commands that change what runs, and then wait for it.
import { ApiError, type MusterClient } from "../../client/index.ts";
import type { Service } from "../../schemas/service.ts";
import { remoteCommand } from "../command.ts";
import { connect } from "../connection.ts";
import { awaitConvergence } from "../convergence.ts";
import { forEachTarget, UsageError } from "../failure.ts";
import { addSpecFlags, applyEdits, type Edit } from "../spec/flag.ts";
import { SPEC_FLAGS } from "../spec/flags.ts";
import { note, print } from "../terminal/output.ts";
import { count, duration, expected, repeated } from "../values.ts";

const MAX_WRITE_ATTEMPTS = 5;

export function create() {
  const command = waitingCommand("create", "Create a service, and wait until it runs", [
    "muster service create --name web --replicas 3 -p 80 nginx:1.27",
    "muster service create --name metrics --mode global --network host prom/node-exporter",
    "muster service create --name db -v pgdata:/var/lib/postgresql/data -e POSTGRES_PASSWORD postgres:17",
    "muster service create --name clock --process -- sh -c 'while sleep 1; do date; done'",
  ])
    .usage("[options] IMAGE [ARG...]\n       muster service create [options] --process -- COMMAND [ARG...]")
    .argument("<image>", "the image, or with --process the program")
    .argument("[arg...]", "its arguments: nothing after the image is read as a flag of Muster's")
    .passThroughOptions()
    .option("--name <name>", "the service's name (required)")
    .option("--process", "run a command on the host, on nodes started with --allow-process");
  const editsGiven = addSpecFlags(command, SPEC_FLAGS, "create");

  return command.action((first, rest, { name, process: onHost, ...waiting }, self) => {
    if (name === undefined) throw new UsageError("--name is required, and goes before the image");
    const program = onHost ? { command: [first, ...rest] } : { image: first, command: rest.length ? rest : undefined };
    const spec = applyEdits({ name, ...program }, editsGiven());
    const client = connect(self);
    return changeAndWait(client, [spec], waiting, () => client.createService(spec));
  });
}

export function update() {
  const command = waitingCommand("update", "Change a service, and wait until its tasks are replaced", [
    "muster service update --image nginx:1.28 web",
    "muster service update --env-add LOG_LEVEL=debug --publish-rm 80 --publish-add 8080:80 web",
    "muster service update --limit-memory 0 --user '' web   # zero or nothing restores a default",
  ])
    .argument("<service>")
    .option("--force", "replace its tasks even if nothing about them changed");
  const editsGiven = addSpecFlags(command, SPEC_FLAGS, "update");

  return command.action((name, { force, ...waiting }, self) => {
    const edits = editsGiven();
    if (edits.length === 0 && !force) throw new UsageError('nothing to change: see "muster service update --help"');
    const client = connect(self);
    return changeAndWait(client, [name], waiting, async () => {
      const { before, after } = await editService(client, name, edits);
      if (force && after.revision === before.revision) return client.restartService(name);
      if (after.version === before.version) note(`Nothing changed: ${name} was already like that.`);
      return after;
    });
  });
}

export const scale = () =>
  waitingCommand("scale", "Set how many replicas services have", ["muster service scale web=5 worker=0"])
    .argument("<service=replicas...>", "a service and its new count", repeated(scaling))
    .action((scalings, waiting, self) => {
      const client = connect(self);
      return changeAndWait(client, scalings, waiting, ({ name, replicas }) => client.scaleService(name, replicas));
    });

export const restart = () =>
  waitingCommand("restart", "Replace the tasks of services, one at a time", ["muster service restart web"])
    .argument("<service...>")
    .action((names, waiting, self) => {
      const client = connect(self);
      return changeAndWait(client, names, waiting, (name) => client.restartService(name));
    });

function scaling(text: string) {
  const [, name, replicas] = /^(.+)=(.*)$/.exec(text) ?? [];
  if (name === undefined || replicas === undefined) return expected("SERVICE=REPLICAS, such as web=3");
  return { name, replicas: count(replicas) };
}

function waitingCommand(name: string, description: string, examples: string[]) {
  return remoteCommand(name, description, examples)
    .option("-d, --detach", "return at once, without waiting")
    .option("--timeout <duration>", "how long to wait", duration, "5m");
}

async function changeAndWait<Target>(
  client: MusterClient,
  targets: Target[],
  { detach, timeout }: { detach?: boolean; timeout: string },
  change: (target: Target) => Promise<Service>,
): Promise<void> {
  const changed: Service[] = [];
  await forEachTarget(targets, async (target) => {
    const service = await change(target);
    changed.push(service);
    print([service.name]);
  });
  if (!detach) await awaitConvergence(client, changed, timeout);
}

/** If someone else writes first, the edits are made again on top of theirs, so neither change is lost. */
async function editService(client: MusterClient, name: string, edits: Edit[]) {
  for (let attempt = 1; ; attempt++) {
    const before = await client.getService(name);
    try {
      const after = await client.updateService(applyEdits(before.spec, edits), { ifVersion: before.version });
      return { before, after };
    } catch (error) {
      const overtaken = error instanceof ApiError && error.code === "stale_version";
      if (!overtaken || attempt === MAX_WRITE_ATTEMPTS) throw error;
    }
  }
}
