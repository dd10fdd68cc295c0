import { expect, it } from "vitest";
import * as z from "zod";
import { ErrorBody } from "../../schemas/api/error.ts";
import { eventually } from "../support/muster.ts";
import { MESSAGES, startNewerPeer } from "../upgrades/newer-peer.ts";
import { QUICK, useServer } from "./cluster.ts";

const aCluster = useServer();

it("no object in the agent's protocol refuses a field, at any depth", () => {
  for (const schema of [...Object.values(MESSAGES).flat(), ErrorBody]) {
    const described = JSON.stringify(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }));
    expect(described).not.toContain('"additionalProperties":false');
  }
});

it("an agent and a control plane work together, though each sends what the other doesn't know", async () => {
  const cluster = await aCluster();
  const { api, sandbox } = cluster;
  const { url, answered, doorbells } = await startNewerPeer(cluster.server.url);
  const { token } = await api.createToken({ role: "join" });
  const { run } = sandbox.startAgent({ url, token, name: "a" });
  await eventually(async () => expect(await api.getNode("a"), run.stderr).toMatchObject({ status: "ready" }));
  await api.saveValue("secret", { name: "word", data: btoa("hello") });
  const program = "sh -c 'echo $WORD; exec sleep 600'";
  await cluster.succeed(`service create --name web --secret source=word,env=WORD ${QUICK} --process -- ${program}`);
  await eventually(async () => expect((await cluster.succeed("service logs web")).stdout).toContain("hello"));
  await eventually(async () => expect(await api.getNode("a")).toMatchObject({ doorbell: true }));
  const tasks = await api.listTasks();

  // The control plane hangs up on a message that it doesn't know, and the agent polls until it has a new doorbell.
  const opened = doorbells.length;
  doorbells.at(-1)?.controlPlane.send("later");
  await eventually(() => expect(doorbells.length).toBeGreaterThan(opened));
  expect(await api.listTasks()).toEqual(tasks);
  expect(await api.listEvents({ type: "node.down" })).toEqual([]);

  await api.removeNode("a", { force: true });
  expect((await run.result).stderr).toContain("was removed, and its tasks have stopped");
  expect(new Set(answered)).toEqual(new Set(["join 200", "sync 200", "logs 200", "sync 410"]));
});
