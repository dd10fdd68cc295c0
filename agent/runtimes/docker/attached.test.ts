import { Readable } from "node:stream";
import { expect, it } from "vitest";
import { frame } from "../chunks.fixture.ts";
import { attachedTo } from "./attached.ts";

async function outputOf(...frames) {
  const socket = Object.assign(Readable.from(frames), { _write() {} });
  const lines = [];
  for await (const { stream, bytes } of attachedTo(socket, false).output) lines.push(`${stream}: ${bytes}`);
  return lines;
}

const complaint = (verb) => `Error: ${verb} unixpacket @->/proc/self/fd/15/attach: ${verb}: connection reset by peer\n`;

it("drops Podman's complaint of a failed write, which loses no output", async () => {
  expect(await outputOf(frame(1, "y\n"), frame(2, complaint("write")))).toEqual(["stdout: y\n"]);
});

it("warns that output may be missing when Podman's read has failed", async () => {
  expect(await outputOf(frame(2, complaint("read")))).toEqual([
    "stderr: warning: the program left input unread, so Podman may have dropped the end of its output\n",
  ]);
});

it("leaves the same words alone on standard output", async () => {
  expect(await outputOf(frame(1, complaint("read")))).toEqual([`stdout: ${complaint("read")}`]);
});
