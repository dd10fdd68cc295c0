import type { Known, StateFiles } from "../storage/state-files.ts";
import type { Task } from "./task.ts";

/** The file of what the agent remembers about its tasks. It is written only when that has changed. */
export class Histories {
  tasks: Known[];
  keeping: string[];
  /** Runtimes that have ever had a task. The list of tasks can be behind, after a full disk say, but this hardly can. */
  readonly used: Set<string>;
  /** Of runtimes that this run of the agent doesn't use. */
  readonly #others: { tasks: Known[]; keeping: string[] };

  constructor(
    private readonly stateFiles: StateFiles,
    runtimes: string[],
  ) {
    const { tasks = [], keeping = [], used } = stateFiles.read("history") ?? {};
    this.used = new Set(used);
    this.tasks = tasks.filter(({ runtime }) => runtimes.includes(runtime));
    this.keeping = keeping.filter((runtime) => runtimes.includes(runtime));
    this.#others = {
      tasks: tasks.filter(({ runtime }) => !runtimes.includes(runtime)),
      keeping: keeping.filter((runtime) => !runtimes.includes(runtime)),
    };
  }

  save(tasks: Task[], keeping: string[]): void {
    const isSaved = ({ identity, history }: Task, index: number) =>
      this.tasks[index]?.identity === identity && this.tasks[index].history === history;
    if (tasks.length === this.tasks.length && tasks.every(isSaved) && keeping.join() === this.keeping.join()) return;
    this.tasks = tasks.map(({ identity, observer, history }) => ({
      identity,
      runtime: observer.runtime.name,
      history,
    }));
    this.keeping = keeping;
    for (const { runtime } of this.tasks) this.used.add(runtime);
    // Until the control plane has heard that a job ended, this file alone keeps it from running again.
    const durable = tasks.some(({ isOver, launch }) => isOver && !launch?.finished);
    const content = {
      tasks: [...this.tasks, ...this.#others.tasks],
      keeping: [...keeping, ...this.#others.keeping],
      used: [...this.used],
    };
    this.stateFiles.write("history", content, durable);
  }
}
