import { DEFAULT_GRACE, type Export, type Import, type Imported } from "../../../schemas/api/backup.ts";
import { toMs } from "../../../schemas/primitives/duration.ts";
import type { Result } from "../../common/request-error.ts";
import type { State } from "../../core/state/state.ts";
import { clusterView } from "../../core/views/cluster.ts";
import type { Caller } from "../access/admit.ts";
import type { Platform } from "../platform/platform.ts";
import type { Transactions } from "../transactions/transactions.ts";
import { takeExport } from "./exports.ts";
import { readEntries, readHeader, verifyChecksum } from "./file.ts";
import { type Destination, requireEmpty, requireFit, storeImport } from "./imports.ts";

/** The way out and in for a whole cluster. Only MUSTER_ADMIN_TOKEN imports, so those calls name no caller. */
export class Backups {
  /** @param platform On the wall clock, since an import brings a cluster time of its own. */
  constructor(
    private readonly platform: Platform,
    private readonly transactions: Transactions,
    private readonly open: (caller: Caller, now: number) => State,
  ) {}

  beginExport(caller: Caller, keyIds: string[]): Result<Export> {
    return this.transactions.attempt((now) => {
      const taken = takeExport(this.platform, this.transactions.transferStore, this.open(caller, now), keyIds, now);
      this.transactions.alarm.coverTransfers();
      return taken;
    });
  }

  readExport(caller: Caller, id: string, part: number): Result<string> {
    return this.transactions.attempt((now) => {
      this.open(caller, now);
      return this.transactions.transferStore.part({ kind: "export", id }, part);
    });
  }

  endExport(caller: Caller, id: string): Result<void> {
    return this.transactions.attempt((now) => {
      this.open(caller, now);
      this.transactions.transferStore.discard({ kind: "export", id });
    });
  }

  beginImport(): Result<Import> {
    return this.transactions.attempt((now) => {
      requireEmpty(this.transactions.load(now), now);
      const id = this.platform.randomId();
      const expiresAt = this.transactions.transferStore.open({ kind: "import", id }, [], now);
      this.transactions.alarm.coverTransfers();
      return { id, expiresAt: this.transactions.clock.wallClock.timestamp(expiresAt) };
    });
  }

  writeImport(destination: Destination, id: string, part: number, text: string): Result<void> {
    return this.transactions.attempt(() => {
      // The commit checks this too, but by then the whole file has been sent.
      if (part === 0 && text.trim().includes("\n")) requireFit(readHeader([text]), destination);
      this.transactions.transferStore.put({ kind: "import", id }, part, text);
    });
  }

  commitImport(destination: Destination, id: string, grace = DEFAULT_GRACE): Result<Imported> {
    const { transactions } = this;
    const parts = () => transactions.transferStore.parts({ kind: "import", id });
    return transactions.attempt((now) => {
      const header = readHeader(parts());
      requireFit(header, destination);
      verifyChecksum(parts());
      requireEmpty(transactions.load(now), now);
      const arrival = { header, entries: readEntries(parts()), graceMs: toMs(grace) };
      const { state, awaitedUntil } = storeImport(this.platform, arrival);
      const imported = {
        cluster: clusterView(state),
        exportedAt: header.exportedAt,
        awaitedNodes: state.liveNodeCount,
        awaitedUntil: state.wallClock.timestamp(awaitedUntil),
      };
      transactions.adopt(state);
      return imported;
    });
  }

  /** Whether it was committed or not. */
  endImport(id: string): Result<void> {
    return this.transactions.attempt(() => this.transactions.transferStore.discard({ kind: "import", id }));
  }
}
