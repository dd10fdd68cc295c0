import { clientFor, stated } from "../connection/connection.ts";
import { runningDev } from "../connection/dev-record.ts";
import { hasLogin, loginPath, removeLogin, saveLogin } from "../connection/saved-login.ts";
import { UsageError } from "../system/failure.ts";
import { note, warning } from "../terminal/output.ts";
import { readSecret } from "../terminal/prompt.ts";
import { command, remoteCommand } from "./command.ts";

export const loginCommand = () =>
  remoteCommand("login", "Check a token, and save it for later commands", [
    "muster login https://muster.example.com",
    "muster login --url https://muster.example.com --cluster staging < token.txt",
  ])
    .argument("[url]", "the same as --url")
    .action(async (urlArgument, _options, self) => {
      const flags = self.optsWithGlobals();
      const { url, insecure = false, ...given } = stated({ ...flags, url: urlArgument ?? flags.url });
      if (url === undefined)
        throw new UsageError('say where to log in, as in "muster login https://muster.example.com"');
      const token = given.token ?? (await readSecret(`Token for ${url}: `));
      if (token === "") throw new UsageError("no token was given: type it, pipe it in, or set MUSTER_TOKEN");

      const identity = await clientFor({ url, token, insecure }).identity();
      if (identity.role === "join" || identity.role === "node") {
        throw new Error(`a ${identity.role} token is for agents: log in with an admin, deploy or read token`);
      }
      const login = { url, token, insecure, cluster: given.cluster ?? identity.cluster ?? "default" };
      await clientFor(login).getCluster();

      saveLogin(login);
      note(`Logged in to cluster ${login.cluster} at ${url} with the role ${identity.role}. Saved in ${loginPath()}.`);
      if (runningDev()) note(warning('commands go to the running "muster dev" until it ends, unless given --url'));
    });

export const logoutCommand = () =>
  command("logout", "Forget the saved login", ["muster logout"]).action(() => {
    const had = hasLogin();
    removeLogin();
    note(had ? "Logged out." : "There was no saved login.");
  });
