import { connect } from "../connection/connection.ts";
import { duration, oneOf } from "../flags/readers.ts";
import { forEachTarget } from "../system/failure.ts";
import { print, printJson } from "../terminal/output.ts";
import { printList } from "../views/listing.ts";
import { TOKENS } from "../views/tables.ts";
import { commandGroup, readCommand, remoteCommand } from "./command.ts";

export const tokenCommands = () =>
  commandGroup(
    "token",
    "Manage the tokens that let people and hosts in",
    ["muster token create --role join", "muster token ls"],
    [create(), ls(), rm()],
  );

const create = () =>
  remoteCommand("create", "Create a token and print it, this once", [
    "muster token create --role join --expires-in 1h",
    "muster token create --role deploy --name ci",
  ])
    .requiredOption(
      "--role <role>",
      "admin, deploy (runs services, so is root on the nodes), read, or join (adds hosts)",
      oneOf("admin", "deploy", "read", "join"),
    )
    .option("--name <name>", "a reminder of who holds it")
    .option("--expires-in <duration>", "default: it lasts until it is removed", duration)
    .option("--json", "print its id and expiry too, as JSON")
    .action(async ({ role, name, expiresIn, json }, self) => {
      const created = await connect(self).createToken({ role, name, expiresIn });
      if (json) printJson(created);
      else print([created.token]);
    });

const ls = () =>
  readCommand("ls", "List tokens", ["muster token ls"])
    .alias("list")
    .action(async (options, self) => printList(TOKENS, await connect(self).listTokens(), options));

const rm = () =>
  remoteCommand("rm", "Revoke tokens", ["muster token rm 4f9c2k7d1x0a"])
    .alias("remove")
    .argument("<id...>", 'from "muster token ls"')
    .action((ids, _options, self) => {
      const client = connect(self);
      return forEachTarget(ids, async (id) => {
        await client.removeToken(id);
        print([id]);
      });
    });
