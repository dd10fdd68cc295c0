import { WallClock } from "../../core/state/wall-clock.ts";
import type { Sql } from "../platform/platform.ts";
import { STORAGE_VERSION, storedVersion } from "./migrations.ts";

/** What lets cluster time go on after memory is lost. */
export interface ClockRecord {
  wallClock: WallClock;
  /** Cluster time had got this far. */
  reached: number;
  /** A deadline was being timed, so only time that a timer has measured may count. */
  isTiming: boolean;
}

export function readClock(sql: Sql): ClockRecord {
  const query = "SELECT steps, reached, timing FROM clock";
  const rows = storedVersion(sql) === STORAGE_VERSION ? sql.exec<Row>(query) : [];
  const { steps = "[]", reached = 0, timing = 0 } = rows[0] ?? {};
  return { wallClock: new WallClock(JSON.parse(steps)), reached, isTiming: timing === 1 };
}

type Row = { steps: string; reached: number; timing: number };

export function writeClock(sql: Sql, { wallClock, reached, isTiming }: ClockRecord): void {
  const values = [JSON.stringify(wallClock.steps), reached, Number(isTiming)];
  sql.exec("UPDATE clock SET steps = ?, reached = ?, timing = ?", ...values);
}
