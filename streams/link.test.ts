import * as fc from "fast-check";
import { afterEach, describe, expect, it, vi } from "vitest";
import { Link } from "./link.ts";
import { encodeFrame, FRAME, MAIN_STREAM, SILENCE_MS } from "./wire.ts";

const MIB = 2 ** 20;

class Wire extends EventTarget {
  binaryType = "arraybuffer";
  other: Wire;
  sent = [];
  send(data) {
    this.sent.push(data);
    queueMicrotask(() => this.other.dispatchEvent(new MessageEvent("message", { data })));
  }
  close() {
    queueMicrotask(() => this.other.dispatchEvent(new Event("close")));
  }
  get sentBytes() {
    return this.sent.reduce((sum, { length }) => sum + length, 0);
  }
}

function aPair() {
  vi.useFakeTimers();
  const [near, far] = [new Wire(), new Wire()];
  [near.other, far.other] = [far, near];
  return { near, far, client: new Link(near), agent: new Link(far) };
}

const settle = () => vi.advanceTimersByTimeAsync(100);

async function readAll(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return Buffer.concat(chunks);
}

afterEach(() => vi.useRealTimers());

describe("a stream", () => {
  it("carries any bytes, however they are cut, in both directions at once", async () => {
    const sizes = fc.array(fc.oneof(fc.nat(3), fc.nat(3 * MIB)), { maxLength: 6 });
    await fc.assert(
      fc.asyncProperty(sizes, sizes, async (...directions) => {
        const { client, agent } = aPair();
        const ends = [client.stream(MAIN_STREAM), agent.stream(MAIN_STREAM)];
        const sent = directions.map((lengths) =>
          lengths.map((length, index) => Buffer.alloc(length, `${index}-${length}`)),
        );
        const received = Promise.all(ends.toReversed().map(readAll));
        for (const [index, end] of ends.entries()) void end.pipeFrom(sent[index]);
        await settle();
        expect((await received).map((bytes, index) => bytes.equals(Buffer.concat(sent[index])))).toEqual([true, true]);
      }),
      { seed: 1, numRuns: 20 },
    );
  });

  it("sends no more than a window to a reader that is behind, and then goes on", async () => {
    const { near, client, agent } = aPair();
    const writing = client.stream(MAIN_STREAM).pipeFrom([Buffer.alloc(20 * MIB)]);
    await settle();
    expect(near.sentBytes).toBeGreaterThan(3.9 * MIB);
    expect(near.sentBytes).toBeLessThanOrEqual(4 * MIB);
    const reading = readAll(agent.stream(MAIN_STREAM));
    await Promise.all([settle(), writing]);
    expect(await reading).toHaveLength(20 * MIB);
  });

  it("gathers a burst of small writes, and holds few messages of a slow trickle", async () => {
    const { near, client } = aPair();
    const stream = client.stream(MAIN_STREAM);
    for (let line = 0; line < 1_000; line++) void stream.write(Buffer.from("y\n"));
    await settle();
    expect(near.sent.filter(([kind]) => kind === FRAME.data)).toHaveLength(1);
    for (let count = 0; count < 10_000; count++) {
      void stream.write(Buffer.from("y"));
      await vi.advanceTimersByTimeAsync(2);
    }
    expect(near.sent.length).toBeLessThan(8_200);
  });

  it("that is stalled holds up no other, and all of them together hold about 32 MiB", async () => {
    const { near, client, agent } = aPair();
    const theirs = [];
    agent.onStream = (stream) => theirs.push(stream);
    for (let count = 0; count < 256; count++)
      void client
        .openStream()
        .write(new Uint8Array(5 * MIB))
        .catch(() => {});
    await settle();
    expect(near.sentBytes).toBeLessThan(32 * MIB);
    void client.openStream().pipeFrom([Buffer.alloc(MIB)]);
    await settle();
    const reading = readAll(theirs.at(-1));
    await settle();
    expect(await reading).toHaveLength(MIB);
  });

  it("never passes for whole when it was cut off, and loses nothing that had arrived", async () => {
    const { client, agent } = aPair();
    const [whole, cut] = [1, 2].map((id) => client.stream(id));
    await agent.stream(1).pipeFrom([Buffer.from("all")]);
    await agent.stream(2).write(Buffer.from("some"));
    await settle();
    agent.abort("gone");
    await settle();
    expect(`${await readAll(whole)}`).toBe("all");
    const reader = cut[Symbol.asyncIterator]();
    expect(`${Buffer.from((await reader.next()).value)}`).toBe("some");
    await expect(reader.next()).rejects.toThrow("the connection to the control plane was lost");
  });
});

describe("a link", () => {
  it.each([
    ["more than it had credit for", Array(5).fill(encodeFrame(FRAME.data, 1, [new Uint8Array(MIB)]))],
    ["too many messages", Array(2_000).fill('{"type":"sample"}')],
    ["protocol was broken", [new Uint8Array(2)]],
    ["protocol was broken", ["{"]],
  ])("hangs up on a side that breaks the rules: %s", async (reason, messages) => {
    const { near, agent } = aPair();
    agent.stream(MAIN_STREAM);
    for (const message of messages) near.send(message);
    expect((await agent.ended).message).toContain(reason);
  });

  it("answers pings, and gives up when they stop", async () => {
    vi.useFakeTimers();
    const wire = Object.assign(new Wire(), { other: new Wire() });
    const link = new Link(wire);
    for (let count = 0; count < 9; count++) {
      await vi.advanceTimersByTimeAsync(SILENCE_MS / 3);
      wire.dispatchEvent(new MessageEvent("message", { data: '{"type":"ping"}' }));
    }
    expect([link.hasEnded, wire.sent]).toEqual([false, Array(9).fill('{"type":"pong"}')]);
    await vi.advanceTimersByTimeAsync(2 * SILENCE_MS);
    expect((await link.ended).message).toBe("the control plane has stopped answering");
  });
});
