import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { RequestError } from "../../common/request-error.ts";
import type { Sql } from "../platform/platform.ts";
import { STORAGE_VERSION, storedVersion } from "./migrations.ts";

export const KEPT_FOR_MS = 3_600_000;

export interface Transfer {
  kind: "export" | "import";
  id: string;
}

/**
 * Holds the parts of files on their way out or in. Its tables are no part of the cluster, which may not exist yet,
 * and they are there only while they hold something.
 */
export class TransferStore {
  readonly #sql: Sql;
  #nextExpiry: number | undefined;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  get nextExpiry(): number {
    this.#nextExpiry ??= this.#transfers()[0]?.expiresAt ?? Infinity;
    return this.#nextExpiry;
  }

  /** Returns when it expires. The oldest makes way if need be, so that abandoned ones never hold a backup up. */
  open({ kind, id }: Transfer, parts: Iterable<string>, now: number): number {
    const expiresAt = now + KEPT_FOR_MS;
    this.#change(() => {
      this.#remove(this.#transfers().slice(0, 1 - LIMITS.transfers));
      this.#sql.exec("CREATE TABLE IF NOT EXISTS shelf (id TEXT NOT NULL, kind TEXT NOT NULL, expires_at INTEGER)");
      this.#sql.exec(
        "CREATE TABLE IF NOT EXISTS shelf_parts (id TEXT, number INTEGER, text TEXT, UNIQUE (id, number))",
      );
      this.#sql.exec("INSERT INTO shelf VALUES (?, ?, ?)", id, kind, expiresAt);
      let number = 0;
      for (const text of parts) this.put({ kind, id }, number++, text);
    });
    return expiresAt;
  }

  put(transfer: Transfer, number: number, text: string): void {
    this.#require(transfer);
    this.#sql.exec("INSERT OR REPLACE INTO shelf_parts VALUES (?, ?, ?)", transfer.id, number, text);
  }

  part(transfer: Transfer, number: number): string {
    this.#require(transfer);
    const query = "SELECT text FROM shelf_parts WHERE id = ? AND number = ?";
    const [part] = this.#sql.exec<{ text: string }>(query, transfer.id, number);
    if (!part) throw new RequestError("not_found", `${transfer.kind} ${transfer.id} has no part ${number}`);
    return part.text;
  }

  *parts(transfer: Transfer): Iterable<string> {
    this.#require(transfer);
    const count = this.#sql.exec("SELECT number FROM shelf_parts WHERE id = ?", transfer.id).length;
    for (let number = 0; number < count; number++) yield this.part(transfer, number);
  }

  discard({ kind, id }: Transfer): void {
    this.#change(() => this.#remove(this.#transfers().filter((one) => one.kind === kind && one.id === id)));
  }

  /** Discards all that expires by then. */
  sweep(time: number): void {
    if (time < this.nextExpiry) return;
    this.#change(() => this.#remove(this.#transfers().filter(({ expiresAt }) => expiresAt <= time)));
  }

  /** Oldest first. What a newer version stored is not ours to touch. */
  #transfers() {
    const exists = this.#sql.exec("SELECT 1 FROM sqlite_master WHERE name = 'shelf'").length > 0;
    if (!exists || storedVersion(this.#sql) > STORAGE_VERSION) return [];
    const query = "SELECT id, kind, expires_at AS expiresAt FROM shelf ORDER BY rowid";
    return this.#sql.exec<{ id: string; kind: string; expiresAt: number }>(query);
  }

  #require({ kind, id }: Transfer): void {
    if (this.#transfers().some((one) => one.kind === kind && one.id === id)) return;
    const why = `it has ended, or expired, or made way for ${LIMITS.transfers} later ones`;
    throw new RequestError("not_found", `there is no ${kind} ${id}: ${why}`);
  }

  #remove(transfers: { id: string }[]): void {
    for (const table of ["shelf", "shelf_parts"]) {
      for (const { id } of transfers) this.#sql.exec(`DELETE FROM ${table} WHERE id = ?`, id);
    }
    if (transfers.length === 0 || this.#transfers().length > 0) return;
    for (const table of ["shelf", "shelf_parts"]) this.#sql.exec(`DROP TABLE ${table}`);
  }

  #change(work: () => void): void {
    this.#nextExpiry = undefined;
    this.#sql.transaction(work);
  }
}
