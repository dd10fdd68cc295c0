import { isLive, type NodeRecord } from "./records.ts";

/** Ways to find and count nodes without looking at them all. */
export class NodeIndex {
  readonly idsByName = new Map<string, string>();
  readonly live = new Set<string>();
  readonly initializing = new Set<string>();

  add(node: NodeRecord): void {
    this.delete(node);
    this.idsByName.set(node.name, node.id);
    if (isLive(node)) this.live.add(node.id);
    if (node.status === "initializing") this.initializing.add(node.id);
  }

  delete({ id, name }: NodeRecord): void {
    this.idsByName.delete(name);
    this.live.delete(id);
    this.initializing.delete(id);
  }
}
