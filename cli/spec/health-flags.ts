import { count, duration, expected, type Reader, verbatim } from "../flags/readers.ts";
import { orEmpty, orUnset, type Patch, type SpecFlag, setting } from "./flag.ts";

type Check = NonNullable<Patch["healthcheck"]>;

/** A task has one check, so a new kind takes the place of the old. */
const instead = (check: Check): Patch => ({
  healthcheck: { command: undefined, http: undefined, tcp: undefined, disable: undefined, ...check },
});

const port: Reader<number | string> = (text) => (/^\d+$/.test(text) ? count(text) : text);

const httpTarget: Reader<Check["http"]> = (text) => {
  const [, scheme, place, path] = /^(?:(https?):\/\/)?:?([\w-]+)(\/.*)?$/.exec(text) ?? [];
  if (place === undefined) return expected("[https://]PORT[/PATH], such as 8080/healthz");
  return { port: port(place), path, scheme: scheme === "https" ? scheme : undefined };
};

const header: Reader<Record<string, string | undefined>> = (text) => {
  const [, name, value] = /^([^:]+): *(.*)$/.exec(text) ?? [];
  return name === undefined ? expected("NAME: VALUE") : { [name]: value || undefined };
};

// biome-ignore format: a flag a line reads as the table that it is
export const HEALTH_FLAGS: SpecFlag[] = [
  setting("--health-cmd <command>", "a shell command whose exit status 0 means healthy",
    orEmpty(verbatim), (script) => instead({ command: script === undefined ? undefined : ["/bin/sh", "-c", script] })),
  setting("--health-http <port[/path]>", "a GET to a port, by number or name, as in 8080/healthz or https://web/up",
    orEmpty(httpTarget), (http) => instead({ http })),
  setting("--health-header <name: value>", "a header for that GET; no value removes it",
    header, (headers) => ({ healthcheck: { http: { headers } } })),
  setting("--health-tcp <port>", "a port, by number or name, that must accept a connection",
    orEmpty(port), (port) => instead({ tcp: port === undefined ? undefined : { port } })),
  setting("--no-healthcheck", "have no check, not even the image's own",
    () => true, (disable) => instead({ disable })),
  setting("--health-interval <duration>", "between checks (default: the image's, else 10s)",
    orUnset(duration), (interval) => ({ healthcheck: { interval } })),
  setting("--health-timeout <duration>", "how long a check may take (default: the image's, else 5s)",
    orUnset(duration), (timeout) => ({ healthcheck: { timeout } })),
  setting("--health-retries <count>", "failures in a row before a restart (default: the image's, else 3)",
    orUnset(count), (retries) => ({ healthcheck: { retries } })),
  setting("--health-start-period <duration>", "how long failures don't count after a start",
    orUnset(duration), (startPeriod) => ({ healthcheck: { startPeriod } })),
];
