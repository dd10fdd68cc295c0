import type { TaskAccess } from "../access.ts";
import type { Engine } from "../engine-api/engine.ts";
import type { Runtime } from "../runtime.ts";
import { endCommand, execIn, runOneOff } from "./commands.ts";
import { dialerFor } from "./dialer.ts";
import { filesIn } from "./files.ts";
import { measureContainers } from "./usage.ts";

export const containerAccess = (engine: Engine, runtime: Runtime): TaskAccess => ({
  exec: (target, command, marker) => execIn(engine, target, command, marker),
  run: (owner, launch, command, marker) => runOneOff(engine, runtime, { owner, launch, marker }, command),
  end: (handle) => endCommand(engine, runtime, handle),
  filesOf: (target) => filesIn(engine, target),
  dialer: (target, port, signal) => dialerFor(engine, target, port, signal),
  measure: (ids) => measureContainers(engine, ids),
});
