// What real engines do too rarely to test there. The rest is in test/testbed.
import { once } from "node:events";
import { createServer } from "node:net";
import { expect, it, onTestFinished, vi } from "vitest";
import { MockEngine, refuse } from "../engine-api/mock-engine.fixture.ts";
import { instanceName } from "../instance-name.ts";
import { aLaunch, OWNER } from "../launch.fixture.ts";
import { DockerRuntime } from "./index.ts";
import { labelsFor } from "./labels.ts";

const launch = aLaunch({ image: "web:1" });
const Labels = labelsFor(OWNER, launch);
const inspection = (Status, ExitCode = 0) => ({ Id: "c", State: { Status, ExitCode }, Config: { Labels } });

async function setUp(listed, inspected) {
  const mock = await MockEngine.start();
  const runtime = new DockerRuntime(mock.dockerHost, mock);
  mock.routes["GET /containers/json"] = [{ Id: "c", State: listed, Labels }];
  mock.routes["GET /containers/c/json"] = inspected;
  return { mock, runtime, instances: async () => (await runtime.observe(OWNER)).instances };
}

async function watch(mock, runtime) {
  const onChange = vi.fn();
  const opened = mock.next("GET /events");
  onTestFinished(runtime.watch(OWNER, onChange));
  const events = await opened;
  events.flushHeaders();
  await vi.waitFor(() => expect(onChange).toHaveBeenCalledTimes(1), 10_000);
  return { events, onChange };
}

it("is unusable, and says why, with a DOCKER_HOST that it can't speak to", async () => {
  await expect(new DockerRuntime("fd://", { folder: "/nonexistent" }).observe(OWNER)).rejects.toThrow(
    "can't use the Docker engine at fd://",
  );
});

it("names the engine when it refuses to list", async () => {
  const { mock, instances } = await setUp();
  mock.routes["GET /containers/json"] = refuse(500, "out of order");
  await expect(instances()).rejects.toThrow(`the Docker engine at ${mock.dockerHost} fails: out of order`);
});

it.each(["GET /containers/json", "GET /containers/c/json", "GET /networks/bridge"])(
  "asks again when Podman fails %s because a container was removed meanwhile",
  async (route) => {
    const { mock, runtime } = await setUp("exited", inspection("exited", 3));
    const vanished = refuse(500, "container d does not exist in database: no such container");
    const answer = mock.routes[route];
    mock.routes[route] = (response) => {
      mock.routes[route] = answer;
      vanished(response);
    };
    expect(await runtime.observe(OWNER)).toMatchObject({ epoch: "first", instances: [{ exitCode: 3 }] });

    mock.routes["GET /containers/json"] = vanished;
    await expect(runtime.observe(OWNER)).rejects.toThrow("no such container");
  },
);

it("has an empty epoch without a default network", async () => {
  const { mock, runtime } = await setUp("running");
  delete mock.routes["GET /networks/bridge"];
  expect(await runtime.observe(OWNER)).toMatchObject({ version: "20.10.0", epoch: "" });
});

it("makes two requests to observe when nothing has changed", async () => {
  const { mock, instances } = await setUp("exited", inspection("exited", 3));
  await instances();
  mock.requests.length = 0;
  expect(await instances()).toMatchObject([{ state: "exited", exitCode: 3 }]);
  expect(mock.requests).toHaveLength(2);
});

it("sees an exit that the list doesn't show yet", async () => {
  const { mock, runtime, instances } = await setUp("running", inspection("exited", 3));
  const { events, onChange } = await watch(mock, runtime);
  events.write('{"Action":"exec_start: true","Actor":{"ID":"c"}}\n{"Action":"di');
  events.write('e","Actor":{"ID":"c"}}\n');
  await vi.waitFor(() => expect(onChange).toHaveBeenCalledTimes(2), 10_000);
  expect(await instances()).toMatchObject([{ state: "exited", exitCode: 3 }]);
  expect(await instances()).toMatchObject([{ state: "exited", exitCode: 3 }]);
});

it("reconnects after garbage, and trusts no exit code from before", async () => {
  const { mock, runtime, instances } = await setUp("exited", inspection("exited", 1));
  const { events, onChange } = await watch(mock, runtime);
  await instances();
  mock.routes["GET /containers/c/json"] = inspection("exited", 2);
  const reopened = mock.next("GET /events");
  events.write("garbage\n");
  (await reopened).flushHeaders();
  await vi.waitFor(() => expect(onChange).toHaveBeenCalledTimes(3), 10_000);
  expect(await instances()).toMatchObject([{ exitCode: 2 }]);
});

it("takes a container that is being removed for gone, and waits for its name", async () => {
  const { mock, runtime, instances } = await setUp("removing", inspection("removing"));
  expect(await instances()).toEqual([]);
  mock.routes["POST /containers/create"] = refuse(409, 'The container name "/x" is already in use by container "c"');
  mock.routes[`GET /containers/${instanceName(OWNER, launch)}/json`] = (response) => {
    mock.routes["POST /containers/create"] = { Id: "new" };
    response.end(JSON.stringify(inspection("removing")));
  };
  expect(await runtime.create(OWNER, launch)).toBe("new");
});

it("asks for the log driver until it is told, and then only when the engine may have restarted", async () => {
  const { mock, runtime } = await setUp();
  const { events, onChange } = await watch(mock, runtime);
  const timesAsked = () => mock.requests.filter((request) => request.endsWith("/info")).length;
  mock.routes["POST /containers/create"] = { Id: "new" };
  mock.routes["GET /info"] = refuse(500, "out of order");
  await expect(runtime.create(OWNER, launch)).rejects.toThrow("out of order");

  mock.routes["GET /info"] = { LoggingDriver: "journald" };
  await Promise.all([runtime.create(OWNER, launch), runtime.create(OWNER, launch)]);
  await runtime.create(OWNER, launch);
  expect(timesAsked()).toBe(2);

  events.end();
  await vi.waitFor(() => expect(onChange).toHaveBeenCalledTimes(2), 10_000);
  await runtime.create(OWNER, launch);
  expect(timesAsked()).toBe(3);
});

it("doesn't take over a stranger's container that has its name", async () => {
  const { mock, runtime } = await setUp();
  mock.routes["POST /containers/create"] = refuse(409, 'The container name "/x" is already in use by container "c"');
  mock.routes[`GET /containers/${instanceName(OWNER, launch)}/json`] = { ...inspection("running"), Config: {} };
  await expect(runtime.create(OWNER, launch)).rejects.toThrow("already in use");
});

it("doesn't start a task on the host's network while its port is taken", async () => {
  const { mock, runtime } = await setUp("created", inspection("created"));
  const holder = createServer().listen(0, "127.0.0.1");
  await once(holder, "listening");
  const { port } = holder.address();
  const onHost = aLaunch({ image: "web:1", network: "host", ports: [{ protocol: "tcp" }] }, { hostPorts: [port] });
  mock.routes["POST /containers/c/start"] = {};
  await expect(runtime.start("c", onHost)).rejects.toMatchObject({ port });
  await once(holder.close(), "close");
  await runtime.start("c", onHost);
});

it("rounds a grace period down", async () => {
  const { mock, runtime } = await setUp();
  await runtime.stop("c", 2_999);
  expect(mock.requests.at(-1)).toBe("POST /v1.41/containers/c/stop?t=2");
});
