import { EXPORT_FORMAT, EXPORT_VERSION, type Export, type ExportHeader } from "../../../schemas/api/backup.ts";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { VERSION } from "../../../schemas/primitives/version.ts";
import type { State } from "../../core/state/state.ts";
import { checkLimit } from "../operations/context.ts";
import { ciphertextsOf, keyHolders, keyIdOf } from "../operations/keys.ts";
import type { Platform } from "../platform/platform.ts";
import { STORAGE_VERSION } from "../storage/migrations.ts";
import type { TransferStore } from "../storage/transfer-store.ts";
import { writeFile } from "./file.ts";
import { dumpTables } from "./tables.ts";

/** The first counts even if nothing names it: an agent may hold a token under it that it hasn't shown yet. */
function keysNeeded(state: State, keyIds: string[], now: number): string[] {
  const { nodes, tokens } = keyHolders(state, now);
  const used = new Set([...nodes, ...tokens].map(({ keyId }) => keyId));
  for (const { sealed } of ciphertextsOf(state)) used.add(keyIdOf(sealed));
  return keyIds.filter((id, index) => index === 0 || used.has(id));
}

/** Writes the whole file to the transfer store in one step, so it is a snapshot however slowly it is fetched. */
export function takeExport(
  platform: Platform,
  transferStore: Pick<TransferStore, "open">,
  state: State,
  keyIds: string[],
  now: number,
): Export {
  const header: ExportHeader = {
    format: EXPORT_FORMAT,
    version: EXPORT_VERSION,
    storageVersion: STORAGE_VERSION,
    musterVersion: VERSION,
    cluster: { name: state.cluster.name, id: state.cluster.id },
    exportedAt: state.wallClock.timestamp(now),
    keys: keysNeeded(state, keyIds, now),
  };
  const size = { parts: 0, bytes: 0 };
  function* measured(): Iterable<string> {
    for (const part of writeFile(header, dumpTables(platform.sql))) {
      size.parts += 1;
      size.bytes += part.length;
      checkLimit(size.bytes, LIMITS.exportBytes, "bytes in an export");
      yield part;
    }
  }
  const id = platform.randomId();
  const expiresAt = state.wallClock.timestamp(transferStore.open({ kind: "export", id }, measured(), now));
  return { id, header, ...size, expiresAt };
}
