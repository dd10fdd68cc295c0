import { beforeEach, expect, it, vi } from "vitest";
import { ConnectionError } from "../../client/index.ts";
import { lookUpDigests } from "./digests.ts";

const DIGESTS = [{ service: "web", digest: `sha256:${"a".repeat(64)}` }];
const WEB = { name: "web", image: "web:1", pullPolicy: "always" } as const;
const TAG = { image: "web:1", services: ["web"] };
const PENDING = { id: "1", tags: [{ ...TAG, state: "pending", nodes: ["a"] }], digests: [] };
const RESOLVED = { id: "1", tags: [{ ...TAG, state: "resolved", node: "a", ...DIGESTS[0] }], digests: DIGESTS };

let said = "";
beforeEach(() => {
  said = "";
  const spy = vi.spyOn(process.stderr, "write").mockImplementation((text) => {
    said += text;
    return true;
  });
  return () => spy.mockRestore();
});

const aClient = (answer) => ({ resolveTags: vi.fn(answer) });

it("leaves out processes, digests and never, and without --pull all but always", async () => {
  const client = aClient(async () => RESOLVED);
  const specs = [
    WEB,
    { name: "plain", image: "plain:1" },
    { name: "own", image: "own:1", pullPolicy: "never" },
    { ...WEB, name: "pinned", image: `web@${DIGESTS[0].digest}` },
    { name: "process", command: ["true"] },
  ];
  for (const pull of [false, true]) await lookUpDigests(client, specs, { pull, timeout: "1m" });
  const asked = client.resolveTags.mock.calls.map(([{ services }]) => services.map(({ name }) => name));
  expect(asked).toEqual([["web"], ["web", "plain"]]);
});

it("shows a slow pull, and outlasts an outage of the control plane", async () => {
  const client = aClient(async () => (said.includes("waiting for a to pull web:1") ? RESOLVED : PENDING));
  client.resolveTags.mockResolvedValueOnce(PENDING).mockRejectedValueOnce(new ConnectionError("it is away"));
  expect(await lookUpDigests(client, [WEB], { timeout: "1m" })).toEqual(DIGESTS);
  expect(said).toMatch(/it is away; trying again.*looked up web:1 on a: sha256:/s);
});

it("fails at once if the control plane was never reached", async () => {
  const client = aClient(() => Promise.reject(new ConnectionError("it is away")));
  await expect(lookUpDigests(client, [WEB], { timeout: "1h" })).rejects.toThrow("it is away");
});

it("names the node whose pull outlasts the timeout, and fails only with --pull", async () => {
  const client = aClient(async () => PENDING);
  const cause = "the pull on a didn't end within 1ms";
  await expect(lookUpDigests(client, [WEB], { pull: true, timeout: "1ms" })).rejects.toThrow(cause);
  expect(await lookUpDigests(client, [WEB], { timeout: "1ms" })).toEqual([]);
  expect(said).toContain(cause);
});
