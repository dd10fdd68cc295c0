import type { ComponentChildren } from "preact";
import type { MusterClient } from "../../client/index.ts";
import type { Status } from "../../schemas/api/status.ts";

/** A page reads the API and returns what to show. The shell has it read again after every change. */
export interface Page {
  title: string;
  /** The parameters of the address that `read` depends on. */
  parameters?: string[];
  /** For a page that shows heartbeats, which don't count as changes. */
  refreshMs?: number;
  read(source: Source): Promise<ComponentChildren>;
}

export interface Source {
  client: MusterClient;
  status: Status;
  query: URLSearchParams;
}
