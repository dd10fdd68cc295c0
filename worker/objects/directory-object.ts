import { DurableObject } from "cloudflare:workers";
import { DEFAULT_CLUSTER } from "../../schemas/api/cluster.ts";
import { LIMITS } from "../../schemas/primitives/limits.ts";

/**
 * The clusters' names, since objects can't be listed. A name is added before its cluster is made and
 * deleted after it is removed, so a failure in between leaves a spare name, never a hidden cluster.
 */
export class DirectoryObject extends DurableObject {
  list(): string[] {
    return [...new Set([DEFAULT_CLUSTER, ...Array.from(this.ctx.storage.kv.list(), ([name]) => name)])].sort();
  }

  /** False when there is no room for another. */
  add(name: string): boolean {
    const names = this.list();
    if (!names.includes(name) && names.length >= LIMITS.clusters) return false;
    this.ctx.storage.kv.put(name, {});
    return true;
  }

  delete(name: string): void {
    this.ctx.storage.kv.delete(name);
  }
}
