import { expect, it } from "vitest";
import { eventually } from "../support/muster.ts";
import { expectOneError, SLEEPER, useServer } from "./cluster.ts";
import { isSignedBy, startReceiver } from "./receiver.ts";

const newCluster = useServer();

it("sends signed alerts, and a receiver that hangs holds up nothing", async () => {
  const cluster = await newCluster();
  const [ops, stuck] = await Promise.all([startReceiver(204), startReceiver("hang"), cluster.join("a")]);
  const secret = (await cluster.succeed("webhook add ops", `${ops.url}\n`)).stdout.trim();
  await cluster.api.createWebhook({ name: "stuck", url: stuck.url });
  await cluster.succeed("cluster update --alert-after 1s");
  await cluster.api.testWebhook("stuck");
  await eventually(() => expect(stuck.deliveries).toHaveLength(1));

  await cluster.succeed(`service create --name web ${SLEEPER}`);
  // Its attempt hasn't timed out yet, so the deploy didn't wait for it.
  expect(await cluster.api.listWebhooks()).toMatchObject([{}, { name: "stuck", pending: 1, lastError: null }]);
  expect((await cluster.succeed("webhook test ops")).stderr).toContain("was delivered");
  await cluster.api.createService({ name: "short", image: "nginx" });

  await eventually(() => expect(ops.deliveries.at(-1)?.body).toContain("service short is short"));
  expect(ops.deliveries[0]?.body).toContain("this is a test");
  expect(ops.deliveries.filter((delivery) => !isSignedBy(secret, delivery))).toEqual([]);
});

it("says why a test wasn't delivered, and never shows the URL's path again", async () => {
  const cluster = await newCluster();
  const { url } = await startReceiver(500);
  await cluster.succeed(`webhook add broken ${url}`);

  expectOneError(await cluster.run("webhook test broken"), 1, "HTTP 500");
  expectOneError(await cluster.run("webhook test broken"), 1, "waits behind 1 message");
  expect(await cluster.table("webhook ls")).toMatchObject([{ ORIGIN: new URL(url).origin, PENDING: "2" }]);
  await cluster.succeed("webhook rm broken");
  expect(await cluster.api.listWebhooks()).toEqual([]);
});
