import { normalHost } from "../../schemas/primitives/registry-host.ts";
import { connect } from "../connection/connection.ts";
import { forEachTarget, UsageError } from "../system/failure.ts";
import { note, print } from "../terminal/output.ts";
import { readSecret } from "../terminal/prompt.ts";
import { printList } from "../views/listing.ts";
import { REGISTRIES } from "../views/tables.ts";
import { commandGroup, readCommand, remoteCommand } from "./command.ts";

const EXAMPLE = "muster registry login ghcr.io --username ada --password-stdin < token.txt";

export const registryCommands = () =>
  commandGroup("registry", "Let nodes pull from private registries", [EXAMPLE], [login(), ls(), logout()]);

/** People paste a registry's URL, as `docker login` lets them. */
const hostOf = (text: string) => normalHost(text.replace(/^https?:\/\/([^/]*).*$/, "$1"));

const login = () =>
  remoteCommand("login", "Keep a registry's password, as a secret, for the nodes that pull from it", [EXAMPLE])
    .argument("<host>", "such as ghcr.io or docker.io", hostOf)
    .requiredOption("-u, --username <name>", "who to log in as")
    .option("--password-stdin", "read the password from a pipe; at a terminal it is asked for")
    .action(async (host, { username, passwordStdin }, self) => {
      if (!passwordStdin && !process.stdin.isTTY) throw new UsageError("pipe the password in, with --password-stdin");
      const client = connect(self);
      const password = await readSecret(`Password for ${username} at ${host}: `);
      if (password === "") throw new UsageError("no password was given");
      print([(await client.saveRegistry({ host, username, password })).host]);
      note("Saved. It is first tried when a node pulls from there.");
    });

const ls = () =>
  readCommand("ls", "List the registries that have a login", ["muster registry ls"])
    .alias("list")
    .action(async (options, self) => printList(REGISTRIES, await connect(self).listRegistries(), options));

const logout = () =>
  remoteCommand("logout", "Forget the logins of registries", ["muster registry logout ghcr.io"])
    .argument("<host...>")
    .action((hosts, _options, self) => {
      const client = connect(self);
      return forEachTarget(hosts.map(hostOf), async (host) => {
        await client.removeRegistry(host);
        print([host]);
      });
    });
