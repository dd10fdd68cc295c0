import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { SyncAnswer } from "../../schemas/protocol/sync.ts";
import { call, isMembershipEnded } from "./client.ts";

const ADDRESS = { url: "https://control", cluster: "default", token: "t" };
const sync = (status, text) =>
  call({ post: async () => ({ status, text }) }, ADDRESS, {
    route: "sync",
    body: {},
    answer: SyncAnswer,
    timeoutMs: 1,
  });

const TEMPLATE = { runtime: "docker", network: "bridge", restart: { condition: "any", delayMs: 0 }, stopGraceMs: 0 };
const TASK = { id: "a", service: "web", slot: "1", specHash: "h", hostPorts: [] };
const ANSWER = {
  status: "synced",
  heartbeatMs: 1,
  assignments: { hash: "a", tasks: [TASK], templates: { h: TEMPLATE } },
};

describe("an answer", () => {
  it("may have fields that this agent doesn't know", async () => {
    const assignments = { ...ANSWER.assignments, templates: { h: { ...TEMPLATE, gpus: 1 } } };
    expect(await sync(200, JSON.stringify({ ...ANSWER, assignments, tides: {} }))).toEqual({ ok: true, value: ANSWER });
  });

  it("is refused whole if a task's template is missing, so that the task isn't taken for unassigned", async () => {
    const reply = await sync(200, JSON.stringify({ ...ANSWER, assignments: { ...ANSWER.assignments, templates: {} } }));
    expect(reply).toMatchObject({ ok: false, message: expect.stringContaining("a task's template is missing") });
  });

  it("that is arbitrary or cut short is a failure to retry, and never a dismissal", async () => {
    const whole = [JSON.stringify(ANSWER), JSON.stringify({ error: { code: "node_removed", message: "gone" } })];
    const cut = fc.tuple(fc.constantFrom(...whole), fc.nat()).map(([text, at]) => text.slice(0, at % text.length));
    const texts = fc.oneof(cut, fc.json(), fc.string({ unit: "binary" }));
    const property = fc.asyncProperty(fc.constantFrom(200, 204, 302, 401, 410, 502), texts, async (status, text) => {
      const reply = await sync(status, text);
      expect([reply.ok, isMembershipEnded(reply), reply.definite]).toEqual([false, false, false]);
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
    expect(isMembershipEnded(await sync(410, whole[1]))).toBe(true);
  });
});
