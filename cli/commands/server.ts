import { join, resolve } from "node:path";
import { command } from "../command.ts";
import { dataFolder } from "../files.ts";
import { DEFAULT_ADDRESS, formatAddress, readAddress } from "../server/address.ts";

export const serverCommand = () =>
  command("server", "Run a control plane on this machine, with its data on disk", [
    "muster server",
    "muster server --listen 0.0.0.0:8787 --data /var/lib/muster-server",
  ])
    .addHelpText(
      "after",
      "\nMUSTER_ADMIN_TOKEN and MUSTER_KEY come from the environment, or are made and kept with the data.",
    )
    .option("--listen <host:port>", `port 0 picks a free one (default: ${formatAddress(DEFAULT_ADDRESS)})`, readAddress)
    .option("--data <folder>", "where to keep the data (default: ~/.local/share/muster/server)")
    .action(async ({ listen = DEFAULT_ADDRESS, data = join(dataFolder(), "server") }) => {
      const { serve } = await import("../server/serve.ts");
      await serve(listen, resolve(data));
    });
