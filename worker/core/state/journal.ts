import type { EventRecord, Records, TableName, Tombstone } from "./records.ts";

/** Placing a thousand replicas must not push everything else out of the event log. */
const MAX_TASK_EVENTS = 200;

/** What one input changed: the unit that is committed. */
export class Journal {
  /** By table and key. Undefined deletes the row. */
  readonly rows = new Map<TableName, Map<string, Records[TableName] | undefined>>();
  readonly tombstones: Tombstone[] = [];
  /** Nodes whose assignments may differ. */
  readonly touchedNodes = new Set<string>();
  /** Nodes that may have news of the network. */
  readonly listeners = new Set<string>();
  /** Every node may have. */
  concernsAll = false;
  readonly #events: EventRecord[] = [];
  #taskEvents = 0;

  get isEmpty(): boolean {
    return this.rows.size === 0 && this.tombstones.length === 0 && this.#events.length === 0;
  }

  get events(): readonly EventRecord[] {
    const omitted = this.#taskEvents - MAX_TASK_EVENTS;
    if (omitted <= 0) return this.#events;
    return [...this.#events, { type: "task.omitted", message: `${omitted} more task events happened at once` }];
  }

  write<T extends TableName>(table: T, key: string, record: Records[T] | undefined): void {
    const rows = this.rows.get(table) ?? new Map();
    this.rows.set(table, rows.set(key, record));
  }

  log(event: EventRecord): void {
    if (event.task === undefined || ++this.#taskEvents <= MAX_TASK_EVENTS) this.#events.push(event);
  }
}
