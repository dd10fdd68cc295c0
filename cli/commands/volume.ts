import { posix } from "node:path";
import type { MusterClient } from "../../client/index.ts";
import type { Volume } from "../../schemas/api/volume.ts";
import { connect } from "../connection/connection.ts";
import { forEachTarget } from "../system/failure.ts";
import type { Line } from "../terminal/line.ts";
import { print, warning } from "../terminal/output.ts";
import { table } from "../terminal/table.ts";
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
      await connect(self).pinVolume({ source, node });
      print([source]);
    });

const release = () =>
  remoteCommand("release", "Untie volumes and binds from their homes; no data is moved or deleted", [
    "muster volume release pgdata",
    "muster volume release /srv/pg --to host-3",
  ])
    .argument("<volume...>", "a volume's name, or the path of a bind")
    .option("--to <node>", "the new home; default: wherever the volume is next used")
    .action((volumes, { to }, self) => {
      const client = connect(self);
      return forEachTarget(volumes, async (volume) => {
        await client.releaseVolume(volume.startsWith("/") ? await nameOfBind(client, volume) : volume, { to });
        print([volume]);
      });
    });

async function nameOfBind(client: MusterClient, path: string): Promise<string> {
  const binds = (await client.listVolumes()).filter((one) => one.path === posix.resolve(path));
  const [bind] = binds;
  if (!bind) throw new Error(`${path} has no home: see "muster volume ls"`);
  if (binds.length === 1) return bind.name;
  const choices = binds.map(({ name, node }) => `${name} (on ${node})`).join(", ");
  throw new Error(`${path} has ${binds.length} homes, so give the name of one: ${choices}`);
}
