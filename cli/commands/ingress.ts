import { PROXY_SERVICE } from "../../schemas/primitives/proxy.ts";
import { connect } from "../connection/connection.ts";
import { repeated, verbatim } from "../flags/readers.ts";
import { note } from "../terminal/output.ts";
import { table } from "../terminal/table.ts";
import { DOMAINS, ingressRemarks, nextSteps } from "../views/ingress.ts";
import { showReport } from "../views/report.ts";
import { changeAndWait } from "../wait/change-and-wait.ts";
import { awaitProxiesStopped } from "../wait/ingress.ts";
import { commandGroup, waitingCommand, watchCommand } from "./command.ts";

export const ingressCommands = () =>
  commandGroup(
    "ingress",
    "Serve services' domains over HTTPS",
    ["muster ingress enable --email ops@example.com", "muster ingress ls"],
    [enable(), ls(), disable()],
  );

/** To the API, null restores a default and undefined keeps what there is. */
const orReset = (text: string | undefined) => (text === "" ? null : text);

const enable = () =>
  waitingCommand(
    "enable",
    "Start the proxies, or change the settings that are given; this accepts the CA's terms of service",
    [
      "muster ingress enable --email ops@example.com",
      "muster ingress enable --constraint node.labels.edge==true",
      "muster ingress enable --acme-directory https://ca.internal/acme/directory --acme-ca root.pem",
      "muster ingress enable --acme-directory '' --constraint ''   # nothing restores a default",
    ],
  )
    .option("--image <image>", "Traefik 3.4 or later (default: the version that Muster is tested with)")
    .option("--email <address>", "given to the CA as the account's contact")
    .option("--acme-directory <url>", "the CA's ACME directory (default: Let's Encrypt)")
    .option("--acme-ca <file>", "the root certificate, as PEM, to trust in calling a private CA's directory")
    .option(
      "--constraint <rule>",
      "run proxies only on nodes that match; replaces the earlier ones",
      repeated(verbatim),
    )
    .option("--reissue", "make a new account, and order every certificate anew, as after a leak")
    .action(async ({ image, email, acmeDirectory, acmeCa, constraint, reissue, ...waiting }, self) => {
      const settings = {
        image,
        email: orReset(email),
        acmeDirectory: orReset(acmeDirectory),
        acmeCa: acmeCa ? (await import("../hosts/acme-ca.ts")).readAcmeCa(acmeCa) : orReset(acmeCa),
        constraints: constraint?.filter((rule) => rule !== ""),
        reissue,
      };
      const client = connect(self);
      await changeAndWait(client, [settings], waiting, async () => {
        await client.ingress.enable(settings);
        return client.getService(PROXY_SERVICE);
      });
      if (!process.exitCode) note(...nextSteps(await client.ingress.get()));
    });

const ls = () =>
  watchCommand("ls", "List domains, with their certificates and what is wrong", ["muster ingress ls"])
    .alias("list")
    .action((flags, self) => {
      const client = connect(self);
      async function read() {
        const ingress = await client.ingress.get();
        return { value: ingress.domains, lines: table(DOMAINS, ingress.domains), warnings: ingressRemarks(ingress) };
      }
      return showReport(client, read, flags);
    });

const disable = () =>
  waitingCommand("disable", "Stop the proxies; domains and certificates stay", ["muster ingress disable"]).action(
    async ({ detach, timeout }, self) => {
      const client = connect(self);
      // While it is off, a user's own service may have the proxies' name.
      const { enabled } = await client.ingress.get();
      await client.ingress.disable();
      if (enabled && !detach) await awaitProxiesStopped(client, timeout);
      if (!process.exitCode) note('The ingress is off. Domains and certificates stay, for "muster ingress enable".');
    },
  );
