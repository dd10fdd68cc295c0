// Flags for the settings that go to the engine as they are.
import type { DeviceRequest } from "../../schemas/spec/parts.ts";
import { count, expected, label, oneOf, type Reader, verbatim } from "../flags/readers.ts";
import { readFields } from "./fields.ts";
import {
  dictionary,
  type Edit,
  list,
  matching,
  merge,
  one,
  only,
  orUnset,
  type SpecFlag,
  setting,
  toggle,
} from "./flag.ts";

function wordList(
  field: "groups" | "securityOptions" | "dns" | "dnsSearch" | "dnsOptions",
  usage: string,
  help: string,
) {
  const words = list(field, Object.is);
  return [
    words.remove(usage.replace(" ", "-rm "), `undo ${usage.replace(/ .*/, "-add")}`, matching(verbatim, Object.is)),
    ...words.add(usage, help, one(verbatim)),
  ];
}

const capabilityName = (text: string) => text.toUpperCase().replace(/^CAP_/, "");

/** As with Docker, on update adding a dropped capability only undoes the drop, and the other way round. */
function capability(usage: string, help: string, field: "capAdd" | "capDrop"): SpecFlag[] {
  const opposite = field === "capAdd" ? "capDrop" : "capAdd";
  const put =
    (text: string): Edit =>
    (spec) =>
      merge(spec, { [field]: [...new Set([...(spec[field] ?? []), capabilityName(text)])] });
  const undoOrPut =
    (text: string): Edit =>
    (spec) => {
      const kept = spec[opposite]?.filter((name) => capabilityName(name) !== capabilityName(text));
      return kept?.length === spec[opposite]?.length ? put(text)(spec) : merge(spec, { [opposite]: kept });
    };
  return [only("create", { usage, help, read: put }), only("update", { usage, help, read: undoOrPut })];
}

function device(text: string) {
  const [, source, target, permissions] = /^(\/[^:]*)(?::(\/[^:]*))?(?::([rwm]{1,3}))?$/.exec(text) ?? [];
  return { source: source ?? expected("/HOST/PATH[:/TARGET][:rwm]"), target, permissions };
}

/** `all`, `2`, `device=0` or `"device=0,1",driver=nvidia` */
function gpus(text: string): DeviceRequest {
  const spellings = { count: [], device: [], driver: [], capabilities: [], options: [] };
  const fields = readFields(text.replace(/^(?=(?:all|\d+)(?:,|$))/, "count="), spellings);
  // As with Docker, a request that says neither how many nor which is for one.
  const { device, count: amount = device ? "all" : "1" } = fields;
  return {
    driver: fields.driver,
    count: amount === "all" ? undefined : count(amount),
    ids: device?.split(","),
    capabilities: [...new Set([...(fields.capabilities?.split(",") ?? []), "gpu"])],
    options: fields.options === undefined ? undefined : Object.fromEntries(fields.options.split(",").map(label)),
  };
}

function ulimit(text: string) {
  const [, name, soft, hard = soft] = /^([a-z]+)=(-1|\d+)(?::(-1|\d+))?$/.exec(text) ?? [];
  return {
    name: name ?? expected("NAME=SOFT[:HARD], such as nofile=1024:4096"),
    soft: Number(soft),
    hard: Number(hard),
  };
}

function extraHost(text: string) {
  const [, host, address] = /^([^:=]+)[:=]\[?([^\]]+)\]?$/.exec(text) ?? [];
  return host && address ? { host, address } : expected("HOST:ADDRESS");
}

const hostMatcher: Reader<(entry: { host: string; address: string }) => boolean> = (text) => {
  const { host, address } = /[:=]/.test(text) ? extraHost(text) : { host: text, address: undefined };
  return (entry) => entry.host === host && entry.address === (address ?? entry.address);
};

const devices = list("devices", (a, b) => (a.target ?? a.source) === (b.target ?? b.source));
const ulimits = list("ulimits", (a, b) => a.name === b.name);
const extraHosts = list("extraHosts", (a, b) => a.host === b.host && a.address === b.address);
const sysctls = dictionary("sysctls");

// biome-ignore format: a flag a line reads as the table that it is
export const HOST_FLAGS: SpecFlag[] = [
  ...toggle("--privileged", "give every capability and device", (privileged) => ({ privileged })),
  ...capability("--cap-add <capability>", "add a Linux capability", "capAdd"),
  ...capability("--cap-drop <capability>", "drop a Linux capability", "capDrop"),
  devices.remove("--device-rm <path>", "remove a device",
    matching(verbatim, (path, { source, target }) => path === source || path === target)),
  ...devices.add("--device <device>", "/HOST/PATH[:/TARGET][:rwm]", one(device)),
  setting("--gpus <request>", "all, a count, or device=ID; give a constraint too, since GPUs aren't scheduled",
    orUnset(gpus), (request) => ({ deviceRequests: request && [request] })),
  setting("--runtime <name>", "a runtime that the nodes' engines have, such as runsc",
    orUnset(verbatim), (containerRuntime) => ({ containerRuntime })),
  setting("--pid <namespace>", "host, to see the host's processes",
    orUnset(oneOf("host")), (host) => ({ hostPid: host && true })),
  setting("--ipc <namespace>", "host, to share the host's IPC",
    orUnset(oneOf("host")), (host) => ({ hostIpc: host && true })),
  sysctls.remove("--sysctl-rm <key>", "remove a kernel parameter"),
  ...sysctls.add("--sysctl <key=value>", "a kernel parameter", one(label)),
  ulimits.remove("--ulimit-rm <name>", "remove a limit", matching(verbatim, (name, limit) => limit.name === name)),
  ...ulimits.add("--ulimit <name=soft[:hard]>", "a limit, as in nofile=1024:4096", one(ulimit)),
  ...wordList("securityOptions", "--security-opt <option>", "a security option, such as no-new-privileges"),
  ...wordList("groups", "--group <group>", "another group for the user"),
  ...toggle("--read-only", "make the root file system read-only", (readOnly) => ({ readOnly })),
];

export const NAME_FLAGS: SpecFlag[] = [
  extraHosts.remove("--host-rm <host[:address]>", "remove lines from /etc/hosts", hostMatcher),
  ...extraHosts.add("--host <host:address>", "a line for /etc/hosts; the address may be host-gateway", one(extraHost)),
  ...wordList("dns", "--dns <address>", "a DNS server"),
  ...wordList("dnsSearch", "--dns-search <domain>", "a DNS search domain"),
  ...wordList("dnsOptions", "--dns-option <option>", "a resolver option, such as ndots:2"),
];

/** One driver's options mean nothing to another. */
const logDriver: Reader<Edit> = (text) => (spec) =>
  spec.logging?.driver === text ? spec : merge(spec, { logging: { driver: text || undefined, options: undefined } });

// biome-ignore format: a flag a line reads as the table that it is
export const LOGGING_FLAGS: SpecFlag[] = [
  { usage: "--log-driver <driver>", help: "the engine's log driver; a new one starts without options", read: logDriver },
  only("update", setting("--log-opt-rm <key>", "remove an option of the driver",
    verbatim, (key) => ({ logging: { options: { [key]: undefined } } }))),
  setting("--log-opt <key=value>", "an option of the driver",
    label, ([key, value]) => ({ logging: { options: { [key]: value } } })),
];
