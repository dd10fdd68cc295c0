import type { MusterClient } from "../../client/index.ts";
import type { Service } from "../../schemas/api/service.ts";

/** Refuses if the service isn't the one that a dialog described, or differs in a fact that the dialog relied on. */
export async function checkUnchanged(client: MusterClient, seen: Service, ...facts: ("revision" | "desired")[]) {
  const now = await client.getService(seen.name);
  if (now.id === seen.id && facts.every((fact) => now[fact] === seen[fact])) return;
  throw new Error(
    `service ${seen.name} has changed since you opened this, so nothing was done: cancel, and look again`,
  );
}
