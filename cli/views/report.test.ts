import { afterEach, expect, it, vi } from "vitest";
import { ApiError, ConnectionError, type MusterClient } from "../../client/index.ts";
import { paint } from "../terminal/line.ts";
import { showReport } from "./report.ts";

afterEach(() => {
  vi.unstubAllGlobals();
  vi.unstubAllEnvs();
});

it("greys a watched list out at a terminal while the control plane is away", async () => {
  const frames: string[] = [];
  vi.stubEnv("TERM", "xterm").stubEnv("NO_COLOR", "");
  const stdout = { isTTY: true, rows: 24, once() {}, write: (text: string) => frames.push(text) };
  vi.stubGlobal("process", { ...process, stdout });
  const endings = [new ConnectionError("can't reach it"), new ApiError(401, "unauthorized", "revoked")];
  async function* changes() {
    yield;
    throw endings.shift();
  }
  const read = async () => ({ value: [], lines: [paint("good", "running")], warnings: [] });

  await expect(showReport({ changes } as MusterClient, read, { watch: true })).rejects.toThrow("revoked");

  const [green, grey] = ["\x1b[32mrunning", "\x1b[2mrunning"];
  expect(frames).toEqual([green, grey, green].map((text) => expect.stringContaining(text)));
  expect(frames.map((frame) => frame.includes("lost the control plane"))).toEqual([false, true, false]);
});
