import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { aLaunch, OWNER } from "../launch.fixture.ts";
import { TaskFiles } from "./task-files.ts";

const secret = { target: "/run/secrets/key", isSecret: true, mode: 0o444, content: () => Buffer.from("hunter2") };
const launch = aLaunch({ image: "web:1" }, { files: [secret] });

function aFolder(parent: string): string {
  const folder = mkdtempSync(`${parent}/.task-files-`);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

it("refuses to put a secret on a disk", () => {
  const folder = aFolder("/var/tmp");
  expect(() => new TaskFiles(folder, folder).write(OWNER, launch)).toThrow(`no writable tmpfs is at ${folder}`);
  expect(readdirSync(folder)).toEqual([]);
});

it.runIf(existsSync("/dev/shm"))("neither fills nor empties a folder that someone else put in its place", () => {
  const folder = aFolder("/dev/shm");
  const files = new TaskFiles(`${folder}/configs`, folder);
  const root = dirname(dirname(files.write(OWNER, launch)[0].source));
  rmSync(root, { recursive: true });
  mkdirSync(`${folder}/theirs/precious`, { recursive: true, mode: 0o700 });
  symlinkSync(`${folder}/theirs`, root);
  expect(() => files.write(OWNER, launch)).toThrow("isn't private");
  files.removeUnused(OWNER, { tasks: [], launches: [] });
  expect(readdirSync(`${folder}/theirs`)).toEqual(["precious"]);
});
