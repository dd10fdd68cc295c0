import type { Disk } from "../platform/platform.ts";

export function memoryDisk(): Disk {
  const files = new Map<string, string>();
  return {
    locate: (name) => name,
    read: (name) => files.get(name),
    write: (name, text) => void files.set(name, text),
    remove: (name) => void files.delete(name),
  };
}
