import { expect, it } from "vitest";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { aCluster } from "../client.fixture.ts";

const WEB = { name: "web", image: "web:1" };
const digestOf = (digit: string) => `sha256:${digit.repeat(64)}`;

it("takes a digest only from the node that was asked", async () => {
  const cluster = await aCluster({ downAfter: "1h" });
  const [a, b] = [await cluster.join("a"), await cluster.join("b")];
  const ask = async (id?: string) =>
    (await cluster.api("POST", "/resolutions", { body: { id, services: [WEB] } })).body;
  const { id } = await ask();
  const [pull] = (await a.sync()).body.pulls.requests;
  const send = ({ token }, digest) => cluster.api("POST", `/pulls/${pull.id}`, { token, body: { digest } });
  await send(b, digestOf("b"));
  expect((await ask(id)).tags).toMatchObject([{ state: "pending", nodes: ["a"] }]);
  await send(a, digestOf("a"));
  expect((await ask(id)).digests).toEqual([{ service: "web", digest: digestOf("a") }]);
});

it.each([
  ["an image that has a digest", [{ ...WEB, image: `web@${digestOf("a")}` }]],
  ["what is no image's name", [{ ...WEB, image: "../web" }]],
  ["more services than a stack can have", Array(LIMITS.servicesPerStack + 1).fill(WEB)],
])("refuses %s", async (_, services) => {
  const cluster = await aCluster();
  expect((await cluster.api("POST", "/resolutions", { body: { services } })).status).toBe(400);
});
