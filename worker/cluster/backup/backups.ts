import { DEFAULT_GRACE, type Export, type Import, type Imported } from "../../../schemas/api/backup.ts";
import { toMs } from "../../../schemas/primitives/duration.ts";
import type { Result } from "../../common/request-error.ts";
import { timestamp } from "../../core/primitives/format.ts";
import type { State } from "../../core/state/state.ts";
import { clusterView } from "../../core/views/cluster.ts";
import type { Caller } from "../access/admit.ts";
import type { Platform } from "../platform/platform.ts";
import type { Keeper } from "../transactions/transactions.ts";
import { takeExport } from "./exports.ts";
import { readEntries, readHeader, verifyChecksum } from "./file.ts";
import { type Destination, requireEmpty, requireFit, storeImport } from "./imports.ts";

/** The way out and in for a whole cluster. Only MUSTER_ADMIN_TOKEN imports, so those calls name no caller. */
export class Backups {
  constructor(
    private readonly platform: Platform,
    private readonly keeper: Keeper,
    private readonly open: (caller: Caller, now: number) => State,
  ) {}

  beginExport(caller: Caller, keyIds: string[]): Result<Export> {
    return this.keeper.attempt((now) => {
      const taken = takeExport(this.platform, this.keeper.shelf, this.open(caller, now), keyIds, now);
      this.keeper.mindShelf();
      return taken;
    });
  }

  readExport(caller: Caller, id: string, part: number): Result<string> {
    return this.keeper.attempt((now) => {
      this.open(caller, now);
      return this.keeper.shelf.part({ kind: "export", id }, part);
    });
  }

  endExport(caller: Caller, id: string): Result<void> {
    return this.keeper.attempt((now) => {
      this.open(caller, now);
      this.keeper.shelf.discard({ kind: "export", id });
    });
  }

  beginImport(): Result<Import> {
    return this.keeper.attempt((now) => {
      requireEmpty(this.keeper.load(now), now);
      const id = this.platform.randomId();
      const expiresAt = timestamp(this.keeper.shelf.open({ kind: "import", id }, [], now));
      this.keeper.mindShelf();
      return { id, expiresAt };
    });
  }

  writeImport(destination: Destination, id: string, part: number, text: string): Result<void> {
    return this.keeper.attempt(() => {
      // The commit checks this too, but by then the whole file has been sent.
      if (part === 0 && text.trim().includes("\n")) requireFit(readHeader([text]), destination);
      this.keeper.shelf.put({ kind: "import", id }, part, text);
    });
  }

  commitImport(destination: Destination, id: string, grace = DEFAULT_GRACE): Result<Imported> {
    const { keeper } = this;
    const parts = () => keeper.shelf.parts({ kind: "import", id });
    return keeper.attempt((now) => {
      const header = readHeader(parts());
      requireFit(header, destination);
      verifyChecksum(parts());
      requireEmpty(keeper.load(now), now);
      const awaitedUntil = now + toMs(grace);
      const state = storeImport(this.platform.sql, { header, entries: readEntries(parts()), awaitedUntil }, now);
      const imported = {
        cluster: clusterView(state),
        exportedAt: header.exportedAt,
        awaitedNodes: state.liveNodeCount,
        awaitedUntil: timestamp(awaitedUntil),
      };
      keeper.adopt(state);
      return imported;
    });
  }

  /** Whether it was committed or not. */
  endImport(id: string): Result<void> {
    return this.keeper.attempt(() => this.keeper.shelf.discard({ kind: "import", id }));
  }
}
