// What the parts of the Nomad reader share about the task that becomes a service.
import type { Draft } from "../reader/draft.ts";
import type { Field, KeyHandler, KeyHandlers } from "../reader/field.ts";
import type { StackDraft } from "../reader/stack-draft.ts";

/** Each part is text that may hold a placeholder. */
export interface Port {
  /** What the program listens on. */
  inside: string;
  outside: string;
  /** How a health check names it. Undefined if the task doesn't get the port. */
  probe: number | string | undefined;
}

export interface TaskContext {
  stack: StackDraft;
  draft: Draft;
  job: Field;
  group: Field;
  task: Field;
  /** The driver's `config` block. */
  config: Field | undefined;
  isProcess: boolean;
  ports: Map<string, Port>;
}

/** Nomad takes most blocks as attributes too: `env = { … }`. */
export const blocks = (parent: Field | undefined, name: string): Field[] => parent?.get(name)?.oneOrMore() ?? [];

/** One that may be given only once. */
export function block(parent: Field | undefined, name: string): Field | undefined {
  const [first, second] = blocks(parent, name);
  second?.object("is given twice: keep one");
  return first;
}

/** The entries of all the blocks of one name. */
export const entriesOf = (parent: Field | undefined, name: string) =>
  blocks(parent, name).flatMap((one) => one.entries());

export const labelOf = (field: Field): string =>
  field.spelling.label ?? field.refuse("needs a name in quotes before its {");

export const eachBlock =
  (read: KeyHandler): KeyHandler =>
  (field) =>
    field.with(field.oneOrMore()).each(read);

export const section = (handlers: KeyHandlers): KeyHandler => eachBlock((field) => field.read(handlers));

export const jobType = (job: Field) => job.get("type")?.data ?? "service";

/** Nomad's default reservation, and the rate at which its MHz become cores. */
export const DEFAULT_RESOURCES = { cpu: 100, memory: 300 };
export const MHZ_PER_CORE = 1_000;
