import { UsageError } from "../system/failure.ts";
import { type Address, formatAddress } from "./address.ts";
import type { TlsFiles } from "./certificates.ts";

const STATE_DIRECTORY = "muster-server";

export interface UnitOptions {
  /** The command line that runs `muster`. */
  muster: string[];
  address: Address;
  folder: string | undefined;
  tls: TlsFiles | undefined;
}

/** One word of a unit's setting, in which `%` would begin a specifier. */
function word(text: string): string {
  if (/\p{Cc}/u.test(text)) throw new UsageError(`a unit can't hold the control character in ${JSON.stringify(text)}`);
  return /^[\w./:-]+$/.test(text) ? text : `"${text.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;
}

/** In a command line, `$` would begin a variable as well. */
const argument = (text: string) => word(text).replaceAll("$", "$$$$");

/** The lines of a systemd unit that runs `muster server` with these flags. */
export function serverUnit({ muster, address, folder, tls }: UnitOptions): string[] {
  const command = [
    ...[...muster, "server", "--listen", formatAddress(address), "--data", folder ?? `/var/lib/${STATE_DIRECTORY}`],
    ...(tls ? ["--tls-cert", tls.cert, "--tls-key", tls.key] : []),
  ];
  return [
    "[Unit]",
    "Description=Muster control plane",
    "Wants=network-online.target",
    "After=network-online.target",
    "StartLimitIntervalSec=0",
    "",
    "[Service]",
    "User=muster",
    "# For MUSTER_ADMIN_TOKEN and MUSTER_KEY, if they aren't to be kept with the data.",
    "EnvironmentFile=-/etc/muster-server/environment",
    `ExecStart=${command.map(argument).join(" ")}`,
    ...(tls ? ["ExecReload=/bin/sh -c 'kill -HUP $MAINPID'"] : []),
    "Restart=always",
    "RestartSec=1",
    "KillMode=mixed",
    "LimitNOFILE=65536",
    ...(folder === undefined
      ? [`StateDirectory=${STATE_DIRECTORY}`, "StateDirectoryMode=0700"]
      : [`ReadWritePaths=${word(folder)}`]),
    "UMask=0077",
    "AmbientCapabilities=CAP_NET_BIND_SERVICE",
    "CapabilityBoundingSet=CAP_NET_BIND_SERVICE",
    "NoNewPrivileges=yes",
    "ProtectSystem=strict",
    "",
    "[Install]",
    "WantedBy=multi-user.target",
  ];
}
