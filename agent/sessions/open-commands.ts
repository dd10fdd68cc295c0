import { messageOf, type Platform } from "../platform/platform.ts";
import type { CommandHandle } from "../runtimes/access.ts";
import type { StateFiles } from "../storage/state-files.ts";
import type { Converger } from "../tasks/converger.ts";

/** The commands that sessions run. They are on disk, so that those of an agent that was killed end at its next start. */
export class OpenCommands {
  readonly #handles: Set<CommandHandle>;

  constructor(
    private readonly env: Platform,
    private readonly converger: Converger,
    private readonly stateFiles: StateFiles,
  ) {
    this.#handles = new Set(stateFiles.read("commands")?.commands);
    for (const handle of this.#handles) void this.end(handle);
  }

  add(handle: CommandHandle): void {
    this.#handles.add(handle);
    this.#save();
  }

  /** What it has left running in the background stays, as after `docker exec`. */
  forget(handle: CommandHandle): void {
    this.#handles.delete(handle);
    this.#save();
  }

  async end(handle: CommandHandle): Promise<void> {
    try {
      const runtime = this.converger.observers.find(({ runtime }) => runtime.name === handle.runtime)?.runtime;
      await (await runtime?.access?.())?.end(handle);
    } catch (error) {
      this.env.log("warn", `can't end a session's command: ${messageOf(error)}`);
    }
    this.forget(handle);
  }

  #save(): void {
    this.stateFiles.write("commands", { commands: [...this.#handles] });
  }
}
