import { connect } from "../connection/connection.ts";
import { forEachTarget } from "../system/failure.ts";
import { print } from "../terminal/output.ts";
import { printLiveList } from "../views/listing.ts";
import { VOLUMES } from "../views/tables.ts";
import { commandGroup, remoteCommand, watchCommand } from "./command.ts";

export const volumeCommands = () =>
  commandGroup("volume", "See and change which node is home to each volume", ["muster volume ls"], [ls(), release()]);

const ls = () =>
  watchCommand("ls", "List volumes and their homes", ["muster volume ls"])
    .alias("list")
    .action((options, self) => {
      const client = connect(self);
      return printLiveList(client, VOLUMES, () => client.listVolumes(), options);
    });

const release = () =>
  remoteCommand("release", "Untie volumes from their homes; no data is moved or deleted", [
    "muster volume release pgdata",
    "muster volume release pgdata --to host-3",
  ])
    .argument("<volume...>")
    .option("--to <node>", "the new home; default: wherever the volume is next used")
    .action((volumes, { to }, self) => {
      const client = connect(self);
      return forEachTarget(volumes, async (volume) => {
        await client.releaseVolume(volume, { to });
        print([volume]);
      });
    });
