import { once } from "node:events";
import { expect, it } from "vitest";
import { Engine } from "./engine.ts";
import { Images, imageOf } from "./images.ts";
import { MockEngine } from "./mock-engine.fixture.ts";

const PULL = "POST /images/create";

async function setUp() {
  const mock = await MockEngine.start();
  const images = new Images(new Engine(mock.dockerHost));
  const ensure = (signal = new AbortController().signal) => images.ensure("team/app:1", signal);
  return { mock, ensure, pulls: () => mock.requests.filter((request) => request.startsWith("POST")) };
}

it.each([
  ["nginx", "nginx:latest"],
  ["registry:5000/app", "registry:5000/app:latest"],
  ["registry:5000/app:2", "registry:5000/app:2"],
  ["app@sha256:abc", "app@sha256:abc"],
])("asks for %s as %s", (image, reference) => {
  expect(imageOf({ image })).toBe(reference);
});

it("doesn't pull an image that is there", async () => {
  const { mock, ensure, pulls } = await setUp();
  mock.routes["GET /images/team/app:1/json"] = { Id: "x" };
  await ensure();
  expect(pulls()).toEqual([]);
});

it.each([
  ["denied", (response) => response.end('{"status":"Pulling"}\r\n{"errorDetail":{"message":"denied"}}\r\n')],
  ["malformed", (response) => response.end('{"status":"Pul')],
  ["closed the connection", (response) => response.write('{"status":"Pulling"}\n', () => response.destroy())],
])("fails a pull that began well and ended as: %s", async (why, answer) => {
  const { mock, ensure } = await setUp();
  mock.routes[PULL] = answer;
  await expect(ensure()).rejects.toThrow(new RegExp(`^can't pull team/app:1: .*${why}$`));
  mock.routes[PULL] = { status: "Done" };
  await ensure();
});

it("shares a pull, which goes on while anyone waits for it", async () => {
  const { mock, ensure, pulls } = await setUp();
  const impatient = new AbortController();
  const [first, second] = [ensure(impatient.signal), ensure()];
  const response = await mock.next(PULL);
  impatient.abort();
  await expect(first).rejects.toThrow("aborted");
  response.end('{"status":"Done"}');
  await second;
  expect(pulls()).toEqual(["POST /v1.41/images/create?fromImage=team/app:1"]);
});

it("ends a pull that nobody waits for", async () => {
  const { mock, ensure } = await setUp();
  const impatient = new AbortController();
  const pulling = ensure(impatient.signal);
  const closed = once(await mock.next(PULL), "close");
  impatient.abort();
  await expect(pulling).rejects.toThrow("aborted");
  await closed;
});
