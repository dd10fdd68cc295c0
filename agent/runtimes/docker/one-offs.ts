import type { Engine } from "../engine-api/engine.ts";
import { allow } from "../engine-api/errors.ts";
import { containerPath } from "./inspect.ts";

/** With the volumes that its image declares, which nothing else has used. A 409 says that it is being removed. */
export async function removeOneOff(engine: Engine, id: string): Promise<void> {
  await engine
    .send(containerPath(id), { method: "DELETE", query: { force: "true", v: "true" } })
    .catch(allow(404, 409));
}
