import type { MountSpec } from "../../schemas/spec.ts";
import { bytes, expected, oneOf, type Reader } from "../values.ts";
import { readFields } from "./fields.ts";

/** `--mount type=bind,source=/etc/app,target=/config,readonly` */
export const readMount: Reader<MountSpec> = (text) => {
  const fields = readFields(text, {
    type: [],
    source: ["src"],
    target: ["dst", "destination"],
    readonly: ["ro"],
    "tmpfs-size": [],
    "tmpfs-mode": [],
  });
  const { source, readonly = "false", "tmpfs-size": size, "tmpfs-mode": mode } = fields;
  const type = oneOf("volume", "bind", "tmpfs")(fields.type ?? "volume");
  const target = fields.target ?? expected("a target, as in target=/data");
  const readOnly = ["true", "1"].includes(oneOf("true", "false", "1", "0")(readonly)) || undefined;

  if (type === "tmpfs") {
    if (source !== undefined || readOnly) expected("no source or readonly with type=tmpfs");
    return tmpfs(target, size, mode);
  }
  if (size !== undefined || mode !== undefined) expected("type=tmpfs with tmpfs-size or tmpfs-mode");
  if (type === "volume") return { type, source: source || undefined, target, readOnly };
  return { type, source: hostPath(source ?? ""), target, readOnly };
};

/** `-v data:/var/lib/app`, `-v /etc/app:/config:ro` or `-v /scratch` */
export const readVolume: Reader<MountSpec> = (text) => {
  const [, source, target, access] = /^(?:([^:]+):)?(\/[^:]*)(?::(ro|rw))?$/.exec(text) ?? [];
  if (target === undefined) return expected("[VOLUME:|/HOST/PATH:]/TARGET[:ro]");
  const readOnly = access === "ro" || undefined;
  return source !== undefined && /^[.~]|\//.test(source)
    ? { type: "bind", source: hostPath(source), target, readOnly }
    : { type: "volume", source, target, readOnly };
};

/** `--tmpfs /run:size=64M,mode=1777` */
export const readTmpfs: Reader<MountSpec> = (text) => {
  const [, target, options = ""] = /^(\/[^:]*)(?::(.*))?$/.exec(text) ?? [];
  const { size, mode } = readFields(options, { size: [], mode: [] });
  return tmpfs(target ?? expected("/TARGET[:size=64M,mode=1777]"), size, mode);
};

function tmpfs(target: string, size: string | undefined, mode: string | undefined): MountSpec {
  if (mode !== undefined && !/^0?[0-7]{1,4}$/.test(mode)) expected("an octal mode, such as 1777");
  return {
    type: "tmpfs",
    target,
    sizeBytes: size === undefined ? undefined : bytes(size),
    mode: mode === undefined ? undefined : Number.parseInt(mode, 8),
  };
}

function hostPath(path: string): string {
  return path.startsWith("/") ? path : expected("an absolute path as the source, since it is a path on the nodes");
}
