import fc from "fast-check";
import { expect, it } from "vitest";
import * as z from "zod";
import { Engine } from "./engine.ts";
import { MockEngine, refuse } from "./mock-engine.fixture.ts";

async function setUp() {
  const mock = await MockEngine.start();
  return {
    mock,
    engine: new Engine(mock.dockerHost),
    cantReach: `can't reach the Docker engine at ${mock.dockerHost}`,
  };
}

it.each([
  ["1.41", "1.12", "/v1.41"],
  ["1.52", "1.44", "/v1.44"],
  ["1.60", "1.50", "/v1.50"],
])("speaks to an engine of %s, down to %s, as %s", async (newest, oldest, prefix) => {
  const { mock, engine } = await setUp();
  mock.apiVersion = newest;
  mock.routes["GET /version"] = { Version: "x", MinAPIVersion: oldest };
  await engine.send("/info");
  expect(mock.requests.at(-1)).toBe(`GET ${prefix}/info`);
});

it("negotiates again after an outage", async () => {
  const { mock, engine, cantReach } = await setUp();
  await engine.send("/info");
  await mock.stop();
  await expect(engine.send("/info")).rejects.toThrow(`${cantReach}: no such file`);
  mock.apiVersion = "1.52";
  await mock.listen();
  await engine.send("/info");
  expect(mock.requests.at(-1)).toBe("GET /v1.44/info");
});

it("passes on a refusal in the engine's words", async () => {
  const { mock, engine } = await setUp();
  mock.routes["GET /info"] = refuse(500, "no space left on device");
  await expect(engine.send("/info")).rejects.toMatchObject({ status: 500, message: "no space left on device" });
});

it.each([
  ["something else answers there", (response) => response.end("<html>")],
  ["it doesn't speak HTTP", (response) => response.socket.end("SSH-2.0\r\n")],
  ["it closed the connection", (response) => response.socket.end("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nO")],
])("says when %s", async (why, answer) => {
  const { mock, engine, cantReach } = await setUp();
  mock.routes["GET /_ping"] = answer;
  await expect(engine.send("/info")).rejects.toThrow(`${cantReach}: ${why}`);
});

it.each([
  ["begins", () => {}],
  ["ends", (response) => response.write("{")],
])("gives up on an answer that never %s", async (_, answer) => {
  const { mock, engine, cantReach } = await setUp();
  mock.routes["GET /info"] = answer;
  const sending = engine.send("/info", { signal: AbortSignal.timeout(200) });
  await expect(sending).rejects.toThrow(`${cantReach}: it didn't answer in time`);

  const streaming = async () => {
    for await (const _message of await engine.stream(z.unknown(), "/info", { silenceMs: 100 }));
  };
  await expect(streaming()).rejects.toThrow(`${cantReach}: it fell silent`);
});

it("takes no truncated or foreign answer for a real one", async () => {
  const { mock, engine, cantReach } = await setUp();
  const whole = JSON.stringify([{ Id: "a" }, { Id: "b" }]);
  const truncated = fc.nat(whole.length - 1).map((length) => whole.slice(0, length));
  const foreign = fc.json().filter((text) => text !== "[]");
  const property = fc.asyncProperty(fc.oneof(truncated, foreign, fc.uint8Array()), async (body) => {
    mock.routes["GET /list"] = (response) => response.end(body);
    await expect(engine.read(z.array(z.object({ Id: z.string() })), "/list")).rejects.toThrow(cantReach);
  });
  await fc.assert(property, { seed: 1 });
});
