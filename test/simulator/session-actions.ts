import type { Stage } from "./actions.ts";

/** Someone gets into a task for a while, with a token that may be revoked meanwhile. */
export function useSession({ world, names, say, later }: Stage): void {
  const { random } = world;
  const [kind, target] = [random.pick(["exec", "run", "run", "stats"] as const), random.pick(names)];
  const { token } = world.call("createToken", { role: "deploy", keyId: "key" });
  say(`token ${token.id} opens a session of ${kind} in ${target}`);
  const { id } =
    kind === "stats" ? world.openStats({ service: target }, token.id) : world.openSession({ kind, target }, token.id);
  later(`session ${id} is closed`, () => world.closeSession(id));
  if (random.chance(0.3)) {
    later(`token ${token.id} is revoked`, () => world.controlPlane.call("removeToken", { id: token.id }));
  }
}
