import { posix } from "node:path";
import type { Field } from "../reader/field.ts";
import { noted, readElsewhere } from "../reader/key-handlers.ts";
import type { Mount, Pod } from "./context.ts";
import { memoryBytes } from "./quantity.ts";

/** As the kubelet makes them, so that any user can write. */
export const OPEN_TO_ALL = 0o777;

const PAGE_BYTES = 4_096;

const folderOf = ({ subPath }: Mount) => posix.join("/", subPath, "/");

function mountFolder({ draft }: Pod, mounts: Mount[], memory: { sizeBytes: number | undefined } | undefined): void {
  const [first, ...others] = mounts;
  if (!first) return;
  const { field, target, readOnly } = first;
  if (memory && others.length === 0) {
    const options = readOnly ? ["exec", "ro"] : ["exec"];
    draft.put(field, { mounts: [{ type: "tmpfs", target, ...memory, mode: 0o1777, options }] });
    return;
  }
  // A tmpfs mount can't be at two paths, but a volume that is a tmpfs can. Podman 4 takes `size` for a disk quota.
  const o = memory?.sizeBytes ? `mode=1777,nr_blocks=${Math.ceil(memory.sizeBytes / PAGE_BYTES)}` : "mode=1777";
  const medium = memory ? { driverOptions: { type: "tmpfs", device: "tmpfs", o } } : { mode: OPEN_TO_ALL };
  const alsoAt = others.map(({ target, readOnly }) => ({ target, readOnly }));
  draft.put(field, { mounts: [{ type: "volume", target, readOnly, scratch: true, noCopy: true, ...medium, alsoAt }] });
}

/** Takes all of one emptyDir's mounts, since those of the same subPath are one folder. */
export function readEmptyDir(pod: Pod, volume: Field, mounts: Mount[]): void {
  const inMemory = volume.get("medium")?.oneOf("", "Memory") === "Memory";
  volume.read({
    medium: readElsewhere,
    sizeLimit: inMemory ? readElsewhere : noted("only a folder in memory has a size"),
  });
  const size = volume.get("sizeLimit");
  const folders = new Set(mounts.map(folderOf));
  for (const folder of folders) {
    const own = mounts.filter((mount) => folderOf(mount) === folder);
    if ([...folders].some((other) => other !== folder && folder.startsWith(other))) {
      own[0]?.field.note(
        "its subPath becomes a folder of its own, which the mount of the folder above it doesn't show: if it must, use one path for both",
      );
    }
    mountFolder(pod, own, inMemory ? { sizeBytes: (size && memoryBytes(size)) || undefined } : undefined);
  }
}
