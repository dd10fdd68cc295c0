import { join, resolve } from "node:path";
import { DEFAULT_ADDRESS, formatAddress, readAddress } from "../server/address.ts";
import { serverUnit } from "../server/unit.ts";
import { UsageError } from "../system/failure.ts";
import { dataFolder } from "../system/files.ts";
import { print } from "../terminal/output.ts";
import { command } from "./command.ts";

export const serverCommand = () =>
  command("server", "Run a control plane on this machine, with its data on disk", [
    "muster server",
    "muster server --listen 0.0.0.0:443 --tls-cert fullchain.pem --tls-key key.pem",
    "muster server --print-unit | sudo tee /etc/systemd/system/muster-server.service",
  ])
    .addHelpText(
      "after",
      "\nMUSTER_ADMIN_TOKEN and MUSTER_KEY come from the environment, or are made and kept with the data.",
    )
    .option("--listen <host:port>", `port 0 picks a free one (default: ${formatAddress(DEFAULT_ADDRESS)})`, readAddress)
    .option("--data <folder>", "where to keep the data (default: ~/.local/share/muster/server)")
    .option("--tls-cert <file>", "serve HTTPS with this PEM certificate and its chain; SIGHUP reads it again")
    .option("--tls-key <file>", "the certificate's PEM private key")
    .option("--print-unit", "print a systemd unit that runs the server with these flags, and exit")
    .action(async ({ listen: address = DEFAULT_ADDRESS, data, tlsCert, tlsKey, printUnit }) => {
      const tls = tlsCert && tlsKey ? { cert: resolve(tlsCert), key: resolve(tlsKey) } : undefined;
      if (!tls && (tlsCert ?? tlsKey) !== undefined) throw new UsageError("HTTPS needs both --tls-cert and --tls-key");
      const folder = data === undefined ? undefined : resolve(data);
      if (printUnit) return print(serverUnit({ muster: process.argv.slice(0, 2), address, folder, tls }));
      const { serve } = await import("../server/serve.ts");
      await serve(address, folder ?? join(dataFolder(), "server"), tls);
    });
