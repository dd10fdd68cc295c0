import type { World } from "../simulator/world/world.ts";

export const CALLER = { cluster: "default" };
export const DESTINATION = { ...CALLER, keyIds: ["key"] };

export function must(result) {
  if (!result.ok) throw new Error(result.message);
  return result.value;
}

export const backupsOf = (world: World) => world.controlPlane.wake().backups;

export function backUp(world: World) {
  const { id, parts } = must(backupsOf(world).beginExport(CALLER, ["key"]));
  const texts = Array.from({ length: parts }, (_, part) => must(backupsOf(world).readExport(CALLER, id, part)));
  must(backupsOf(world).endExport(CALLER, id));
  return { texts, specs: new Map(world.acknowledged.specs) };
}

export function send(world: World, texts: string[]): string {
  const { id } = must(backupsOf(world).beginImport());
  for (const [part, text] of texts.entries()) must(backupsOf(world).writeImport(DESTINATION, id, part, text));
  return id;
}

/** Into a control plane that has nothing. */
export function restore(world: World, { texts, specs }: ReturnType<typeof backUp>, grace?: string) {
  world.controlPlane.loseData();
  world.acknowledged.specs = new Map(specs);
  const id = send(world, texts);
  must(backupsOf(world).commitImport(DESTINATION, id, grace));
  must(backupsOf(world).endImport(id));
}
