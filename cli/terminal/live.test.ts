import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { LiveView } from "./live.ts";

function viewOn(output: { isTTY?: boolean; rows?: number }) {
  const writes: string[] = [];
  return { view: new LiveView({ ...output, write: (text) => writes.push(text) }), writes };
}

beforeEach(() => vi.stubEnv("TERM", "xterm"));
afterEach(() => vi.unstubAllEnvs());

it("logs only the lines that changed, where there is no terminal", () => {
  const { view, writes } = viewOn({});
  view.show(["a  running", "b  starting"]);
  view.show(["a  running", "b  starting"]);
  view.show(["a    running", "b    running"]);
  view.show(["a    running", "b    starting"]);
  expect(writes).toEqual(["a  running\nb  starting\n", "b    running\n", "b    starting\n"]);
});

it("draws over its last frame on a terminal", () => {
  const { view, writes } = viewOn({ isTTY: true });
  view.show(["one", "two"]);
  view.show(["three"]);
  expect(writes[1]).toBe("\x1b[2F\x1b[J\x1b[?7lthree\n\x1b[?7h");
});

it("never draws more than it can go back over", () => {
  const { view, writes } = viewOn({ isTTY: true, rows: 3 });
  view.show(["one", "two", "three"]);
  view.show([]);
  expect(writes[0]).not.toContain("three");
  expect(writes[1]).toContain("\x1b[2F");
});
