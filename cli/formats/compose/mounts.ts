import { posix } from "node:path";
import type { SpecPatch } from "../reader/draft.ts";
import { mountOptions, PROPAGATIONS, textMap } from "../reader/engine-syntax.ts";
import type { Field, KeyHandlers } from "../reader/field.ts";
import { noted, readElsewhere, refused } from "../reader/key-handlers.ts";
import { bytes, octal } from "../reader/units.ts";
import { carryFiles } from "./local-files.ts";
import { unique } from "./merge.ts";
import { type Context, declared, NAMING, readKeys } from "./project.ts";
import { swarmTemplate } from "./templates.ts";
import { fileMode } from "./values.ts";

interface Mount {
  field: Field;
  type: "bind" | "volume" | "tmpfs";
  source?: string | undefined;
  target: string;
  readOnly?: boolean | undefined;
  noCopy?: boolean | undefined;
  create?: boolean | undefined;
  propagation?: (typeof PROPAGATIONS)[number] | undefined;
  sizeBytes?: number | undefined;
  mode?: number | undefined;
}

export const VOLUME: KeyHandlers = {
  ...NAMING,
  driver: readElsewhere,
  driver_opts: readElsewhere,
  labels: noted("Muster puts no labels on volumes"),
};

const cleanTarget = (path: string) => posix.normalize(path).replace(/(?<=.)\/$/, "");

function shortSyntax(field: Field): Mount {
  if (/^(?:[a-zA-Z]:[\\/].*:|\\\\)\S/.test(field.text()) && !/^\w:\/[^:]*:[a-zA-Z,]+$/.test(field.text())) {
    field.refuse("is a Windows path, and nodes run Linux: use a named volume, or a path that starts with ./");
  }
  const [first = "", second, options, ...excess] = field.text().split(":");
  if (excess.length > 0 || first === "" || second === "")
    field.refuse("must be [SOURCE:]TARGET[:OPTIONS], with no part empty");
  if (second === undefined) return { field, type: "volume", target: first };
  const type = /^[./~]/.test(first) ? "bind" : "volume";
  return { field, type, source: first, target: second, create: true, ...mountOptions(field, options) };
}

function longSyntax(field: Field): Mount {
  const mount: Partial<Mount> = {};
  const set = (read: (field: Field) => Partial<Mount>) => (part: Field) => void Object.assign(mount, read(part));
  const section = (type: string, handlers: KeyHandlers) => (part: Field) =>
    field.get("type")?.data === type ? readKeys(part, handlers) : part.note(`has no effect unless the type is ${type}`);
  readKeys(field, {
    type: readElsewhere,
    target: readElsewhere,
    source: set((part) => ({ source: part.text() || undefined })),
    read_only: set((part) => ({ readOnly: part.boolean() || undefined })),
    consistency: noted("nodes run Linux"),
    bind: section("bind", {
      propagation: set((part) => ({ propagation: part.oneOf(...PROPAGATIONS) })),
      create_host_path: set((part) => ({ create: part.boolean() || undefined })),
      selinux: noted("label the path on the nodes"),
      recursive: refused("binds are always recursive, so remove it"),
    }),
    volume: section("volume", {
      nocopy: set((part) => ({ noCopy: part.boolean() || undefined })),
      subpath: refused("mount the whole volume, or give the folder a volume of its own"),
      labels: noted("Muster puts no labels on volumes"),
    }),
    tmpfs: section("tmpfs", {
      size: set((part) => ({ sizeBytes: bytes(part) || undefined })),
      mode: set((part) => ({ mode: fileMode(part) })),
    }),
    image: refused("copy the files into the service's image"),
  });
  return {
    ...mount,
    field,
    type: field.need("type").oneOf("bind", "volume", "tmpfs"),
    target: field.need("target").text(),
  };
}

function toPatch(context: Context, mount: Mount): SpecPatch {
  const { field, type, source, readOnly, noCopy, create, propagation, sizeBytes, mode } = mount;
  const target = cleanTarget(mount.target);
  if (type === "tmpfs") {
    if (readOnly || source) field.refuse("a tmpfs takes no source, and can't be read-only");
    return { mounts: [{ type, target, sizeBytes, mode }] };
  }
  if (type === "bind") {
    if (source === undefined) return field.refuse("needs source");
    if (!source.startsWith("/")) return carryFiles(context, field, source, target);
    if (`${source}/`.startsWith(`${field.origin.folder}/`)) {
      field.note(`${source} is looked for on each node: to send its files from here, start the path with ./`);
    }
    return { mounts: [{ type, source: swarmTemplate(context, field, source), target, readOnly, create, propagation }] };
  }
  if (source === undefined) return { mounts: [{ type, target, readOnly, noCopy }] };
  const volume = declared(context, "volumes", source, field);
  const [driver, options] = [volume.field.get("driver")?.text(), volume.field.get("driver_opts")];
  const engine = {
    driver: driver === "local" ? undefined : driver || undefined,
    driverOptions: options && textMap(options),
    external: volume.external || undefined,
  };
  return {
    mounts: [{ type, source: swarmTemplate(context, volume.field, volume.name), target, readOnly, noCopy, ...engine }],
  };
}

export function readVolumes(context: Context, list: Field): void {
  const mounts: Mount[] = [];
  list.each((field) => mounts.push(field.isMap ? longSyntax(field) : shortSyntax(field)));
  for (const mount of unique(mounts, ({ target }) => cleanTarget(target))) {
    mount.field.attempt(context.draft.take(() => toPatch(context, mount)));
  }
}

/** `x-muster: { shared: [/mnt/nfs, media] }`, which names mounts by their source or target, as the file does. */
export function markShared(context: Context, list: Field): void {
  for (const field of list.oneOrMore()) {
    field.attempt(() => {
      const text = field.text();
      const source = text.startsWith("/") ? cleanTarget(text) : declared(context, "volumes", text, field).name;
      const mounts = (context.draft.spec.mounts ?? []).filter(
        (mount) => "source" in mount && mount.source && [cleanTarget(mount.source), mount.target].includes(source),
      );
      if (mounts.length === 0)
        field.refuse("isn't the source or the target of any of this service's binds and named volumes");
      for (const mount of mounts) Object.assign(mount, { shared: true });
    });
  }
}

/** `/run:size=64m,mode=1777` */
export function tmpfs(field: Field): SpecPatch {
  const [target = "", ...options] = field.text().split(/[:,]/);
  const mount: Pick<Mount, "sizeBytes" | "mode"> = {};
  for (const option of options) {
    const [name = "", value = ""] = option.split("=");
    if (name === "size") mount.sizeBytes = bytes(field.with(value));
    else if (name === "mode") mount.mode = octal(field, value);
    // The engine gives every tmpfs these.
    else if (!["", "rw", "noexec", "nosuid", "nodev"].includes(name)) {
      field.refuse(`the option ${name} isn't supported: a tmpfs takes size and mode, or use a volume`);
    }
  }
  return { mounts: [{ type: "tmpfs", target: cleanTarget(target), ...mount }] };
}
