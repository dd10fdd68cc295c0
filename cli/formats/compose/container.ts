// The keys that describe a service's container.
import { split } from "shlex";
import { escapePlaceholders } from "../../../schemas/spec/placeholders.ts";
import type { Draft, SpecPatch } from "../reader/draft.ts";
import { containerRuntime, extraHost, hostNamespace, securityOption, textMap } from "../reader/engine-syntax.ts";
import type { Field, KeyHandlers } from "../reader/field.ts";
import { all, noted, readElsewhere, refused, unlessDefault } from "../reader/key-handlers.ts";
import { bytes, duration, positiveDuration } from "../reader/units.ts";
import { cdiRequest } from "./device-requests.ts";
import { asMap, hostList } from "./merge.ts";
import { readKeys } from "./project.ts";

function shellWords(field: Field): string[] {
  const text = field.text();
  let words: string[];
  try {
    words = split(text);
  } catch {
    return field.refuse("has a quote that isn't closed");
  }
  const operator = words.find((word) => /^(?:&&?|\|\|?|;|\d?>>?|<)$/.test(word));
  if (operator) field.note(`no shell runs, so ${operator} is passed as a plain word: for a shell, write sh -c "…"`);
  return words;
}

/** Swarm expands no templates in a command. */
const words = (field: Field) => (field.isList ? field.texts() : shellWords(field)).map(escapePlaceholders);

function test(field: Field): SpecPatch["healthcheck"] {
  const [kind, ...rest] = field.isList ? field.texts() : ["CMD-SHELL", field.text()];
  if (kind === undefined) return {};
  if (kind === "NONE") return { disable: true };
  if (kind !== "CMD" && kind !== "CMD-SHELL") field.refuse("a list must start with CMD, CMD-SHELL or NONE");
  // Docker's defaults are more patient than Muster's.
  return { command: kind === "CMD" ? rest : ["/bin/sh", "-c", ...rest], interval: "30s", timeout: "30s" };
}

function readHealthcheck(draft: Draft, check: Field): void {
  const take = (read: (field: Field) => SpecPatch["healthcheck"]) =>
    draft.take((field) => ({ healthcheck: read(field) }));
  readKeys(check, {
    test: check.get("disable")?.boolean() ? noted("the check is disabled") : take(test),
    disable: take((field) => ({ disable: field.boolean() || undefined })),
    interval: take((field) => ({ interval: positiveDuration(field) })),
    timeout: take((field) => ({ timeout: positiveDuration(field) })),
    retries: take((field) => ({ retries: field.integer() || undefined })),
    start_period: take((field) => ({ startPeriod: duration(field) })),
    start_interval: noted("Muster chooses how often to check a task that is starting"),
  });
}

function device(field: Field): SpecPatch {
  if (field.isMap) readKeys(field, all("source target permissions", readElsewhere));
  const request = cdiRequest(field);
  if (request) return request;
  const parts = field.isMap
    ? [field.need("source"), field.get("target"), field.get("permissions")].map((part) => part?.text())
    : field.text().split(":");
  if (parts.length > 3) field.refuse("must be SOURCE[:TARGET][:PERMISSIONS]");
  if (parts.length === 2 && /^[rwm]+$/.test(parts[1] ?? "")) parts.splice(1, 0, undefined);
  const [source, target, permissions] = parts;
  return { devices: [{ source, target, permissions }] };
}

function ulimit(name: string, field: Field): SpecPatch {
  if (field.isMap) readKeys(field, all("soft hard", readElsewhere));
  const [soft, hard] = ["soft", "hard"].map((side) => (field.isMap ? field.need(side) : field).integer());
  return { ulimits: [{ name, soft, hard }] };
}

export function containerHandlers(draft: Draft): KeyHandlers {
  const flag = (name: "privileged" | "readOnly" | "init" | "tty" | "stdinOpen") =>
    draft.take((field) => ({ [name]: field.boolean() }));
  const list = (name: "capAdd" | "capDrop" | "groups" | "dns" | "dnsSearch" | "dnsOptions") =>
    draft.takeEach((field) => ({ [name]: [field.text()] }));

  return {
    command: draft.take((field) => ({ command: words(field) })),
    entrypoint: draft.take((field) => ({ entrypoint: words(field) })),
    user: draft.take((field) => ({ user: field.text() || undefined })),
    working_dir: draft.take((field) => ({ workingDir: field.text() || undefined })),
    healthcheck: (field) => readHealthcheck(draft, field),
    stop_signal: draft.take((field) => ({ stopSignal: field.text().toUpperCase() })),
    stop_grace_period: draft.take((field) => ({ stopGracePeriod: duration(field) })),
    privileged: flag("privileged"),
    read_only: flag("readOnly"),
    init: flag("init"),
    tty: flag("tty"),
    stdin_open: flag("stdinOpen"),
    cap_add: list("capAdd"),
    cap_drop: list("capDrop"),
    group_add: list("groups"),
    dns: list("dns"),
    dns_search: list("dnsSearch"),
    dns_opt: list("dnsOptions"),
    security_opt: draft.takeEach(securityOption),
    devices: draft.takeEach(device),
    runtime: draft.take(containerRuntime),
    pid: draft.take((field) => ({ hostPid: hostNamespace(field) })),
    ipc: draft.take((field) => ({ hostIpc: hostNamespace(field, "shareable") })),
    shm_size: draft.take((field) => ({ shmSizeBytes: bytes(field) || undefined })),
    sysctls: draft.take((field) => ({ sysctls: textMap(asMap(field)) })),
    ulimits: (limits) => limits.eachEntry((name, field) => draft.put(field, ulimit(name, field))),
    extra_hosts: (hosts) => hosts.with(hostList(hosts)).each(draft.take(extraHost)),
    logging: (logging) =>
      readKeys(logging, {
        driver: draft.take((field) => ({ logging: { driver: field.text() } })),
        options: draft.take((field) => ({ logging: { options: textMap(field) } })),
      }),
    platform: draft.take((field) => {
      const [os, arch] = field.text().split("/");
      field.note("the service runs only on nodes of this platform: nothing is emulated");
      return { constraints: [`node.platform.os==${os}`, ...(arch ? [`node.platform.arch==${arch}`] : [])] };
    }),

    pull_refresh_after: noted("a tag is looked up when the file is applied, and not on a timer"),
    ...all("attach develop", noted("it is for Compose's own commands")),
    ...all("annotations domainname isolation", noted("Muster doesn't pass it to the engine")),
    ...all(
      `blkio_config cpu_count cpu_percent cpu_period cpu_quota cpu_rt_period cpu_rt_runtime cpu_shares cpuset cgroup_parent
       mem_swappiness memswap_limit oom_kill_disable oom_score_adj storage_opt`,
      noted("Muster limits only CPUs, memory and pids, by deploy.resources"),
    ),
    ...all(
      "cgroup credential_spec device_cgroup_rules mac_address userns_mode uts",
      unlessDefault(
        refused("Muster can't pass it to the engine, so remove it if the service runs without it"),
        "private",
      ),
    ),
    ...all("post_start pre_stop", unlessDefault(refused("do that work in the entrypoint, or in a job"))),
    ...all("models provider use_api_socket", unlessDefault(refused("it needs Compose itself, so remove it"))),
    ...all("volumes_from volume_driver", unlessDefault(refused("declare named volumes, and list them under volumes"))),
    external_links: unlessDefault(refused("put both services on one external network")),
  };
}
