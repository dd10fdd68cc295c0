import { expect, it } from "vitest";
import { taskKey } from "../../schemas/protocol/sync.ts";
import type { Platform } from "../platform/platform.ts";
import { aLaunch } from "../runtimes/launch.fixture.ts";
import type { Instance, Launch } from "../runtimes/runtime.ts";
import { memoryDisk } from "../storage/memory-disk.fixture.ts";
import { StateFiles } from "../storage/state-files.ts";
import { AnonymousVolumes } from "./anonymous-volumes.ts";

const ENGINE_NAMED = "a".repeat(64);

const launchOf = (specHash: string, source?: string) =>
  aLaunch({ image: "db", mounts: [{ type: "volume", source, target: "/data/" }] }, { specHash, serviceId: "s1" });

const containerOf = (launch: Launch, volume = ENGINE_NAMED): Instance => {
  return { ...launch, state: "exited", stopGraceMs: 0, anonymousVolumes: { "/data": volume } };
};

function aNode(disk = memoryDisk(), owner = "c1/alpha") {
  let [launches, instances]: [Launch[], Instance[]] = [[], []];
  const env = { clock: { now: () => 0 }, randomId: () => crypto.randomUUID() } as unknown as Platform;
  const volumes = new AnonymousVolumes(env, new StateFiles(disk, () => {}), {
    owner,
    store: { declaredBy: async () => [], names: async () => [ENGINE_NAMED], remove: async () => true },
    taskOf(identity) {
      const isIt = (one: Launch | Instance) => taskKey(one) === taskKey(identity);
      const task = { launch: launches.find(isIt), instance: instances.find(isIt) };
      return task.launch || task.instance ? task : undefined;
    },
    onChange() {},
  });
  return {
    volumes,
    has(assigned: Launch[], containers: Instance[] = []) {
      [launches, instances] = [assigned, containers];
      volumes.assign(launches);
      volumes.see({ version: "", epoch: "", date: 0, instances, kept: [] });
    },
    volumeOf: async (launch: Launch) => (await volumes.provide(launch)).anonymousVolumes?.["/data"],
  };
}

const [old, next] = [launchOf("h1"), launchOf("h2")];

it("keeps a stopped container from starting again once its volume has passed on", async () => {
  const node = aNode();
  node.has([next], [containerOf(old)]);
  expect(node.volumes.haveLeft(containerOf(old), old)).toBe(false);
  expect(await node.volumeOf(next)).toBe(ENGINE_NAMED);
  expect(node.volumes.haveLeft(containerOf(old), old)).toBe(true);
  node.has([old, next]);
  expect(await node.volumeOf(old)).not.toBe(ENGINE_NAMED);
});

it("doesn't take a volume for anonymous because of its name", () => {
  const node = aNode();
  const named = launchOf("h1", ENGINE_NAMED);
  node.has([named], [containerOf(named)]);
  node.has([]);
  expect(node.volumes.orphans).toBeUndefined();
});

it("doesn't list an orphan while a task mounts it by its name", () => {
  const node = aNode();
  node.has([old], [containerOf(old)]);
  node.has([]);
  expect(node.volumes.orphans).toMatchObject([{ name: ENGINE_NAMED, service: "web", target: "/data" }]);
  node.has([{ ...launchOf("h3", ENGINE_NAMED), service: "rescue" }]);
  expect(node.volumes.orphans).toBeUndefined();
});

it("gives a later service nothing of a container whose own service it never learnt", async () => {
  const node = aNode();
  node.has([], [containerOf(old)]);
  node.has([]);
  node.has([next]);
  expect(await node.volumeOf(next)).not.toBe(ENGINE_NAMED);
});

it("trusts its file only under the name that wrote it", async () => {
  const disk = memoryDisk();
  aNode(disk).has([old], [containerOf(old)]);
  expect(await aNode(disk).volumeOf(next)).toBe(ENGINE_NAMED);
  expect(await aNode(disk, "c1/beta").volumeOf(next)).not.toBe(ENGINE_NAMED);
});
