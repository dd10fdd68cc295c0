import { posix } from "node:path";
import type { MusterClient } from "../../client/index.ts";
import type { Volume } from "../../schemas/api/volume.ts";
import { connect } from "../connection/connection.ts";
import { forEachTarget } from "../system/failure.ts";
import type { Line } from "../terminal/line.ts";
import { note, print, warning } from "../terminal/output.ts";
import { table } from "../terminal/table.ts";
import { serviceNotes } from "../views/notes.ts";
import { showReport } from "../views/report.ts";
import { VOLUMES } from "../views/tables.ts";
import { commandGroup, remoteCommand, watchCommand } from "./command.ts";

export const volumeCommands = () =>
  commandGroup(
    "volume",
    "See and change which node is home to each volume and bind",
    ["muster volume ls"],
    [ls(), pin(), release()],
  );

const ls = () =>
  watchCommand("ls", "List volumes and binds, with their homes, and orphaned anonymous volumes", ["muster volume ls"])
    .alias("list")
    .action((options, self) => {
      const client = connect(self);
      async function report() {
        const volumes = await client.listVolumes();
        return { value: volumes, lines: options.json ? [] : table(VOLUMES, volumes), warnings: orphanWarning(volumes) };
      }
      return showReport(client, report, options);
    });

function orphanWarning(volumes: Volume[]): Line[] {
  if (!volumes.some(({ orphan }) => orphan)) return [];
  return [
    warning(
      'orphaned volumes may hold data, so Muster keeps them: delete one with "docker volume rm NAME" on its node',
    ),
  ];
}

const pin = () =>
  remoteCommand("pin", "Give a home to a volume or a bind that has none", [
    "muster volume pin /srv/pg host-2",
    "muster volume pin old-data host-1",
  ])
    .argument("<volume>", "a volume's name, or the path of a bind")
    .argument("<node>", "the node that has its data")
    .action(async (source, node, _options, self) => {
      const client = connect(self);
      await client.pinVolume({ source, node });
      print([source]);
      const services = named(await client.listVolumes({ node }), source).flatMap((volume) => volume.services);
      if (services.length === 0) note(warning(`no service mounts ${source} yet`));
      await showNotes(client, services);
    });

const release = () =>
  remoteCommand("release", "Untie volumes and binds from their homes; no data is moved or deleted", [
    "muster volume release pgdata",
    "muster volume release /srv/pg --to host-3",
  ])
    .argument("<volume...>", "a volume's name, or the path of a bind")
    .option("--to <node>", "the new home; default: wherever the volume is next used")
    .action(async (sources, { to }, self) => {
      const client = connect(self);
      const volumes = await client.listVolumes();
      const services = new Set<string>();
      await forEachTarget(sources, async (source) => {
        const homes = named(volumes, source);
        await client.releaseVolume(source.startsWith("/") ? onlyBind(homes, source).name : source, { to });
        print([source]);
        for (const { node, services: users } of homes) {
          for (const name of users) services.add(name);
          const starts = to
            ? `will start on ${to}, with only the files that are there`
            : `may now start without the files on ${node}`;
          if (users.length > 0 && to !== node) note(warning(`${users.join(", ")} ${starts}`));
        }
      });
      await showNotes(client, [...services]);
    });

const named = (volumes: Volume[], source: string) =>
  volumes.filter(({ name, path }) => (source.startsWith("/") ? path === posix.resolve(source) : name === source));

function onlyBind(binds: Volume[], path: string): Volume {
  const [bind] = binds;
  if (!bind) throw new Error(`${path} has no home: see "muster volume ls"`);
  if (binds.length === 1) return bind;
  const choices = binds.map(({ name, node }) => `${name} (on ${node})`).join(", ");
  throw new Error(`${path} has ${binds.length} homes, so give the name of one: ${choices}`);
}

async function showNotes(client: MusterClient, services: string[]): Promise<void> {
  note(...serviceNotes(await Promise.all(services.map((name) => client.getService(name)))));
}
