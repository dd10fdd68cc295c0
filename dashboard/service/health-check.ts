import type { ServiceSpec } from "../../schemas/spec/service-spec.ts";
import { plural } from "../text/words.ts";

type Check = NonNullable<ServiceSpec["healthcheck"]>;

const quoted = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : JSON.stringify(word));

function probeOf({ http, tcp, command }: Check): string {
  if (http) return `${(http.scheme ?? "http").toUpperCase()} GET ${http.path ?? "/"} on port ${http.port}`;
  if (tcp) return `TCP connection to port ${tcp.port}`;
  return command ? `Runs ${command.map(quoted).join(" ")}` : "The image's own";
}

/** Only what the spec says. The rest comes from the image, which only the nodes have seen. */
export function healthCheckInWords({ healthcheck: check }: Pick<ServiceSpec, "healthcheck">): string | undefined {
  if (!check) return undefined;
  if (check.disable) return "Off, even if the image has one";
  const { interval, timeout, retries, startPeriod } = check;
  return [
    [probeOf(check), interval && `every ${interval}`, timeout && `with ${timeout} to answer`]
      .filter(Boolean)
      .join(", "),
    retries && `restarts after ${plural(retries, "failure")}${retries > 1 ? " in a row" : ""}`,
    startPeriod && `has ${startPeriod} to start`,
  ]
    .filter(Boolean)
    .join("; ");
}
