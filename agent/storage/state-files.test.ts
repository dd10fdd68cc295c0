import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { folderDisk } from "../host/disk.ts";
import { FolderInUseError, lockFolder } from "../host/folder-lock.ts";
import { StateFiles } from "./state-files.ts";

const IDENTITY = {
  url: "u",
  cluster: "c",
  clusterId: "1",
  nodeId: "2",
  name: "a",
  token: "private-token",
  sessions: [],
};

function aFolder() {
  const folder = mkdtempSync(join(tmpdir(), "muster-saved-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const log = [];
  return { folder, log, stateFiles: new StateFiles(folderDisk(folder), (_, message) => log.push(message)) };
}

describe("the agent's folder", () => {
  it("holds files that only their owner can read, and no drafts", () => {
    const { folder, stateFiles } = aFolder();
    stateFiles.saveIdentity(IDENTITY);
    const modes = readdirSync(folder).map((name) => [name, statSync(join(folder, name)).mode & 0o777]);
    expect(Object.fromEntries(modes)).toEqual({ "identity-copy.json": 0o600, "identity.json": 0o600 });
  });

  it("gives the identity from its copy whatever has become of the first, and names the file without quoting it", () => {
    const { folder, stateFiles, log } = aFolder();
    stateFiles.saveIdentity(IDENTITY);
    const whole = JSON.stringify({ format: 1, ...IDENTITY });
    const damaged = fc.oneof(
      fc.uint8Array(),
      fc.json(),
      fc.nat(whole.length - 1).map((length) => whole.slice(0, length)),
    );
    const property = fc.property(damaged, (content) => {
      writeFileSync(join(folder, "identity.json"), content);
      expect(stateFiles.identity()).toEqual(IDENTITY);
      expect(log.splice(0)).toEqual([expect.stringMatching(/^can't use .*identity\.json: (?!.*private)/s)]);
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it("is locked while its holder lives, and not by a stale lock whose pid is in use again", () => {
    const { folder } = aFolder();
    const unlock = lockFolder(folder);
    expect(() => lockFolder(folder)).toThrow(FolderInUseError);
    unlock();
    writeFileSync(join(folder, "lock"), `${process.pid} another-boot 1`);
    expect(lockFolder(folder)).toBeTypeOf("function");
  });
});
