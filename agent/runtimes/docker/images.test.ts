import { once } from "node:events";
import { expect, it } from "vitest";
import { canonical } from "../../../schemas/primitives/image-name.ts";
import { folderDisk } from "../../host/disk.ts";
import { Engine } from "../engine-api/engine.ts";
import { MockEngine } from "../engine-api/mock-engine.fixture.ts";
import { aLaunch } from "../launch.fixture.ts";
import { Images, registryAuth } from "./images.ts";
import { PulledImages } from "./pulled-images.ts";
import { imageOf, referenceOf } from "./reference.ts";

const DIGEST = `sha256:${"d".repeat(64)}`;
const PULL = "POST /images/create";

async function setUp() {
  const mock = await MockEngine.start();
  const engine = new Engine(mock.dockerHost);
  const images = new Images(engine, new PulledImages(engine, folderDisk(mock.folder)));
  const ensure = (signal = new AbortController().signal, task = {}) =>
    images.ensure(aLaunch({ image: "team/app:1" }, task), signal);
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

it.each([
  ["nginx:1", "docker.io/library/nginx:1"],
  ["index.docker.io/library/nginx:1", "docker.io/library/nginx:1"],
  ["team/app@sha256:abc", "docker.io/team/app@sha256:abc"],
  ["registry:5000/app:2", "registry:5000/app:2"],
])("knows %s to be %s", (reference, full) => {
  expect(canonical(reference)).toBe(full);
});

it("puts a pin in the tag's place, unless the spec has a digest of its own", () => {
  expect(referenceOf(aLaunch({ image: "host:5000/app:1" }, { digest: DIGEST }))).toBe(`host:5000/app@${DIGEST}`);
  expect(referenceOf(aLaunch({ image: "app:1@sha256:abc" }, { digest: DIGEST }))).toBe("app@sha256:abc");
});

it.each(["a", "ab", "???>>>~"])("encodes the password %s as base64url, with padding", (password) => {
  const header = registryAuth({ username: "u", password });
  expect(header).toMatch(/^[\w-]+=*$/);
  expect(header.length % 4).toBe(0);
  expect(JSON.parse(Buffer.from(header, "base64url").toString())).toEqual({ username: "u", password });
});

it.each([
  ["pulled", "sha256:other", DIGEST],
  ["built on containerd's store", DIGEST, undefined],
])("falls back on an image that was %s, and gives a digest only if a registry has it", async (_, Id, digest) => {
  const { mock, ensure, pulls } = await setUp();
  mock.routes["GET /images/team/app:1/json"] = { Id, RepoDigests: ["other@sha256:1", `team/app@${DIGEST}`] };
  expect(await ensure(undefined, { refresh: true })).toBe(digest);
  expect(pulls()).toHaveLength(1);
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
