// Docker's short forms, which Compose files and Nomad's docker driver both use.
import { posix } from "node:path";
import type { SpecPatch } from "./draft.ts";
import type { Field } from "./field.ts";
import { bytes, octal } from "./units.ts";

/** `host:address`, `host=address`, or either with the address in brackets. */
export function extraHost(field: Field, text = field.text()): SpecPatch {
  const [, host, address] = /^([^=:]+)[=:]\[?(.*?)\]?$/.exec(text) ?? field.refuse("must be HOST:ADDRESS");
  return { extraHosts: [{ host, address }] };
}

/** Docker's client reads a seccomp profile from its own disk, and the engine takes only its content. */
export function securityOption(field: Field): SpecPatch {
  if (/^seccomp[=:](?!unconfined$|builtin$|\{)/.test(field.text())) {
    field.refuse("a seccomp profile in a file isn't supported: give its JSON after seccomp=");
  }
  return { securityOptions: [field.text()] };
}

export function hostNamespace(field: Field, ...own: string[]): true | undefined {
  if (field.text() === "host") return true;
  if (["", "private", ...own].includes(field.text())) return undefined;
  return field.refuse("only host is supported: tasks share no namespaces with each other");
}

/** Naming the engine's default asks for nothing, so the task needs no newer agent. */
export const containerRuntime = (field: Field): SpecPatch => ({
  containerRuntime: ["", "runc"].includes(field.text()) ? undefined : field.text(),
});

export const PROPAGATIONS = ["private", "rprivate", "shared", "rshared", "slave", "rslave"] as const;

/** What follows the second colon of `source:target:ro,z`. */
export function mountOptions(field: Field, text = "") {
  const options = text.split(",").filter(Boolean);
  for (const option of options) {
    if (/^[zZ]$/.test(option)) field.note("the SELinux option has no effect: label the path on the nodes");
    else if (/^(?:cached|delegated|consistent)$/.test(option)) field.note(`${option} has no effect on Linux`);
    else if (!["ro", "rw", "nocopy", ...PROPAGATIONS].includes(option)) {
      field.refuse(`${option} isn't a mount option: use ro, rw, nocopy or a propagation such as rslave`);
    }
  }
  return {
    readOnly: options.includes("ro") || undefined,
    noCopy: options.includes("nocopy") || undefined,
    propagation: PROPAGATIONS.find((name) => options.includes(name)),
  };
}

export const cleanTarget = (path: string) => posix.normalize(path).replace(/(?<=.)\/$/, "");

/** The engine gives every tmpfs the first of each pair. */
const TMPFS_OPPOSITES = new Map(Object.entries({ rw: "ro", noexec: "exec", nosuid: "suid", nodev: "dev" }));

/** `/run:size=64m,mode=1777,exec` */
export function tmpfs(field: Field): SpecPatch {
  const [target = "", ...given] = field.text().split(/[:,]/);
  const mount: { sizeBytes?: number | undefined; mode?: number } = {};
  const options = new Set<string>();
  for (const option of given) {
    const [name = "", value = ""] = option.split("=");
    const undone = TMPFS_OPPOSITES.get(name);
    if (name === "size") mount.sizeBytes = bytes(field.with(value), `${option}: `);
    else if (name === "mode") mount.mode = octal(field, value, `${option}: `);
    else if (undone) options.delete(undone);
    else if (name !== "" && name !== "defaults") options.add(option);
  }
  return { mounts: [{ type: "tmpfs", target: cleanTarget(target), ...mount, options: [...options] }] };
}

export const textMap = (field: Field): Record<string, string> =>
  Object.fromEntries(field.entries().map(([name, value]) => [name, value.data === null ? "" : value.text()]));
