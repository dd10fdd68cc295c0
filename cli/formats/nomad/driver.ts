// The `config` block of the docker, podman and raw_exec drivers.
import type { SpecPatch } from "../reader/draft.ts";
import { containerRuntime, extraHost, hostNamespace, securityOption, tmpfs } from "../reader/engine-syntax.ts";
import type { Field, KeyHandlers } from "../reader/field.ts";
import { all, noted, readElsewhere, refused, unlessDefault } from "../reader/key-handlers.ts";
import { pullLatestAlways } from "../reader/pull-policy.ts";
import { bytes } from "../reader/units.ts";
import { fixed, onNode } from "./runtime.ts";
import { eachBlock, section, type TaskContext } from "./task-context.ts";

function ulimit(name: string, field: Field): SpecPatch {
  const [soft = "", hard = soft] = field.text().split(":");
  return { ulimits: [{ name, soft: field.with(soft).integer(), hard: field.with(hard).integer() }] };
}

function device(field: Field): SpecPatch {
  if (!field.isMap) {
    const [source, target, permissions] = field.text().split(":");
    return { devices: [{ source, target, permissions }] };
  }
  field.read(all("host_path container_path cgroup_permissions", readElsewhere));
  const [target, permissions] = [field.get("container_path")?.text(), field.get("cgroup_permissions")?.text()];
  return { devices: [{ source: field.need("host_path").text(), target, permissions }] };
}

export function driverHandlers(context: TaskContext): KeyHandlers {
  const { draft, config } = context;
  const words = (field?: Field) => field?.oneOrMore().map((word) => onNode(context, word)) ?? [];
  const command = draft.take(() => ({ command: [...words(config?.get("command")), ...words(config?.get("args"))] }));
  const workingDir = draft.take((field) => ({ workingDir: fixed(context, field) }));
  const forProcess = { command, args: command, work_dir: workingDir };
  if (context.isProcess) return forProcess;

  const flag = (name: "privileged" | "readOnly" | "init" | "tty" | "stdinOpen") =>
    draft.take((field) => ({ [name]: field.boolean() }));
  const list = (name: "capAdd" | "capDrop" | "groups" | "dnsSearch" | "dnsOptions" | "dns") =>
    draft.takeEach((field) => ({ [name]: [fixed(context, field)] }));
  const entries = (read: (name: string, field: Field) => SpecPatch) =>
    eachBlock((map) => map.eachEntry((name, field) => draft.put(field, read(name, field))));
  const logDriver = draft.take((field) => ({
    logging: { driver: field.text() === "nomad" ? undefined : field.text() },
  }));
  const logOptions = entries((name, field) => ({ logging: { options: { [name]: fixed(context, field) } } }));

  return {
    ...forProcess,
    ...all("ports port_map network_mode network_aliases volumes volume_driver mount mounts", readElsewhere),
    image: (field) => {
      draft.put(field, { image: fixed(context, field).replace(/^(?:docker|https):\/\//, "") });
      pullLatestAlways(draft);
    },
    force_pull: draft.take((field) => ({ pullPolicy: field.boolean() ? "always" : undefined })),
    entrypoint: draft.take((field) => ({ entrypoint: words(field) })),
    working_dir: workingDir,
    hostname: draft.take((field) => ({ hostname: onNode(context, field) })),
    labels: entries((name, field) => ({ containerLabels: { [name]: fixed(context, field) } })),
    privileged: flag("privileged"),
    readonly_rootfs: flag("readOnly"),
    init: flag("init"),
    tty: flag("tty"),
    interactive: flag("stdinOpen"),
    cap_add: list("capAdd"),
    cap_drop: list("capDrop"),
    group_add: list("groups"),
    dns_servers: list("dns"),
    dns_search_domains: list("dnsSearch"),
    dns_options: list("dnsOptions"),
    extra_hosts: draft.takeEach((field) => extraHost(field, fixed(context, field))),
    security_opt: draft.takeEach(securityOption),
    devices: draft.takeEach(device),
    tmpfs: draft.takeEach(tmpfs),
    runtime: draft.take(containerRuntime),
    sysctl: entries((name, field) => ({ sysctls: { [name]: field.text() } })),
    ulimit: entries(ulimit),
    shm_size: draft.take((field) => ({ shmSizeBytes: bytes(field) || undefined })),
    pid_mode: draft.take((field) => ({ hostPid: hostNamespace(field) })),
    ipc_mode: draft.take((field) => ({ hostIpc: hostNamespace(field) })),
    pids_limit: draft.take((field) => ({ resources: { limits: { pids: field.integer() || undefined } } })),
    memory_hard_limit: draft.take((field) => ({
      resources: { limits: { memoryBytes: field.integer() * 2 ** 20 || undefined } },
    })),
    cpu_hard_limit: draft.take((field) => ({
      resources: { limits: { cpus: field.boolean() ? draft.spec.resources?.reservations?.cpus : undefined } },
    })),
    logging: section({ type: logDriver, driver: logDriver, config: logOptions, options: logOptions }),
    healthchecks: section({
      disable: draft.take((field) => ({ healthcheck: { disable: field.boolean() || undefined } })),
    }),

    image_pull_timeout: noted("a pull goes on for as long as it makes progress"),
    ...all("auth auth_soft_fail", noted('give the login with "muster registry login"')),
    ...all(
      "advertise_ipv6_address cpu_cfs_period cpuset_cpus oom_score_adj storage_opt isolation container_exists_attempts",
      noted("Muster doesn't pass it to the engine"),
    ),
    load: refused("push the image to a registry"),
    ...all("ipv4_address ipv6_address mac_address", refused("tasks get no fixed addresses, so publish a port")),
    ...all(
      "userns_mode uts_mode cgroupns",
      unlessDefault(refused("Muster can't pass it to the engine, so remove it if the task runs without it"), "private"),
    ),
  };
}
