import { expect, it } from "vitest";
import { containing, problemsOf, read, specOf } from "./support.ts";

const web = (volumes: string, more = "image: a:1") => `services:\n  web: {${more}, volumes: [${volumes}]}\n`;
const DATA = { type: "volume", source: expect.stringMatching(/^app_data-\w{6}$/), target: "/d" };

it.each([{}, { "data/.gitkeep": "" }, { "data/a/.keep": "", "data/.DS_Store": "x" }])(
  "makes a named volume of a folder that holds %j",
  async (beside) => {
    expect(await read(web("./data:/d"), { beside })).toMatchObject({
      services: [{ mounts: [DATA] }],
      notes: containing("becomes the named volume app_data-"),
    });
  },
);

it.each([
  "./conf.d:/etc/conf.d",
  "./.cache:/root/.cache",
  "./pg16.1:/d",
  "./example.com/:/d",
  "~/absent-folder:/d",
  "../up:/d",
])("takes the missing %s for a folder", async (bind) =>
  expect((await specOf(web(bind))).mounts).toMatchObject([{ type: "volume" }]),
);

it.each(["./data:/d:ro", "./nginx.conf:/d", "./conf:/etc/app.yml", "./Caddyfile:/d", "./.env:/d"])(
  "refuses the missing %s",
  async (bind) => expect(await problemsOf(web(bind))).toEqual(containing("there is no such file")),
);

it("gives one volume to all that mount a folder, and another to a declared volume of its name", async () => {
  const writer = "  db: {image: a:1, volumes: [./x/../data/:/d, data:/other]}\nvolumes: {data: }";
  const [reader, db] = (await read(web("./data:/d:ro") + writer)).services;
  expect(reader.mounts).toEqual([{ ...db.mounts[0], readOnly: true }]);
  expect(db.mounts).toMatchObject([DATA, { source: "app_data" }]);
});

it("keeps the volume that the cluster has, whatever the folder holds", async () => {
  const { services } = await read(web("./data:/d"));
  const beside = { "data/state": "17" };
  expect((await specOf(web("./data:/d"), { beside })).mounts).toBeUndefined();
  for (const deployed of [
    { services, volumes: [] },
    { services: [], volumes: [services[0].mounts[0].source] },
  ]) {
    const again = await read(web("./data:/d"), { beside, deployed: async () => deployed });
    expect(again).toEqual({ name: "app", services, builds: [], notes: containing("stays the named volume") });
  }
});

it("refuses to put an empty volume in the place of files that were sent", async () => {
  const { services } = await read(web("./conf:/d"), { beside: { "conf/a": "1" } });
  const deployed = async () => ({ services, volumes: [] });
  expect(await problemsOf(web("./conf:/d"), { deployed })).toEqual(containing("app_web runs with files at /d"));
});

it.each([
  ["build: .", ".:/code"],
  ["build: web", ".:/code"],
  ["build: web", "./web/src:/code:ro"],
  ["build: .", "./api:/code"],
  ["build: api", "./api/package.json:/code/package.json"],
])("with %s, leaves the source %s to the image", async (build, bind) => {
  const beside = { "api/package.json": "{}" };
  const { services, configs, notes } = await read(web(`${bind}, /code/node_modules`, build), { beside });
  expect([services[0].mounts, configs]).toEqual([undefined, undefined]);
  expect(notes).toEqual(containing("have the Dockerfile COPY it to /code", "is left out with the source folder"));
});

it("still has the data and the settings that are inside a build's context", async () => {
  const spec = await specOf(web("./data:/d, ./conf:/c", "build: ."), { beside: { "conf/a": "1" } });
  expect(spec).toMatchObject({ mounts: [DATA], configs: [{ target: "/c/a" }] });
});

it("keeps a data folder that has come to look like source", async () => {
  const file = web("./app:/d", "build: .");
  const { services } = await read(file);
  expect(services[0].mounts).toMatchObject([{ type: "volume", target: "/d" }]);
  const later = { beside: { "app/composer.json": "{}" }, deployed: async () => ({ services, volumes: [] }) };
  expect((await read(file, later)).services).toEqual(services);
});

it("sends source that a named image may lack", async () => {
  const spec = await specOf(web("./src:/code", "build: ., image: a:1"), { beside: { "src/a": "1" } });
  expect(spec.configs).toMatchObject([{ target: "/code/a" }]);
});

it.each([
  ["a:1", "/var/lib/postgresql/data", "any"],
  ["a:1", "/var/lib/postgresql", "17/any"],
  ["a:1", "/var/lib/mysql/", "any"],
  ["a:1", "/data/db", "any"],
  ["redis:7", "/data", "dump.rdb"],
  ["a:1", "/pgdata", "PG_VERSION"],
])("makes a volume of the data that %s has left for %s", async (image, target, file) => {
  const beside = { [`data/${file}`]: "17" };
  const { services, configs, notes } = await read(web(`./data:${target}`, `image: "${image}"`), { beside });
  expect([services[0].mounts, configs]).toEqual([[{ ...DATA, target: target.replace(/\/$/, "") }], undefined]);
  expect(notes).toEqual(containing("The files on this machine aren't copied"));
});

it.each([
  ["./data:/data", true],
  ["./data:/var/lib/grafana/dashboards", true],
  ["./data:/var/lib/mysql:ro", false],
  ["./data/a:/var/lib/mysql", false],
])("sends the files of %s, and says how to get a volume: %s", async (bind, says) => {
  const { services, notes } = await read(web(bind), { beside: { "data/a": "1" } });
  expect([services[0].mounts, services[0].configs?.length]).toEqual([undefined, 1]);
  expect(notes.map((note) => note.includes("mount a named volume instead"))).toEqual([says]);
});

it("keeps a database's files as configs where they are deployed so", async () => {
  const beside = { "pg/PG_VERSION": "17" };
  const { services } = await read(web("./pg:/var/lib/postgresql/data:ro"), { beside });
  const deployed = async () => ({ services, volumes: [] });
  const again = await read(web("./pg:/var/lib/postgresql/data"), { beside, deployed });
  expect(again.services).toEqual(services);
  expect(again.notes).toEqual(containing("stays configs", "mount a named volume instead"));
});

it.each(["./backend", "./templates", "./app/main.py"])("sends %s, and says to build it in", async (source) => {
  const beside = { "backend/a.py": "1", "templates/a.html": "1", "app/main.py": "1" };
  const { configs, notes } = await read(web(`${source}:/code`, "build: ."), { beside });
  expect(configs).toHaveLength(1);
  expect(notes).toEqual(containing("COPY it to /code, and move this mount", "travels as read-only configs"));
  expect((await read(web(`${source}:/code`, "build: other"), { beside })).notes).toEqual(containing("travels as"));
});

it("says to build in what is in the context, and too large to send", async () => {
  const beside = { "server/big": "x".repeat(600_000) };
  expect(await problemsOf(web("./server:/code", "build: ."), { beside })).toEqual(containing("COPY it to /code"));
});
