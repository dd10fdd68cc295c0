import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { type Document, losses } from "./openapi/document.ts";
import { readStored, refresh, STORED, servedDocument } from "./openapi/stored.ts";

it("the API keeps all that the stored document promises, and offers nothing that is not stored", async () => {
  const served = await servedDocument();
  expect(losses(readStored(), served)).toEqual([]);
  expect(losses(served, readStored()), "these are new, so run `npm run generate`").toEqual([]);
});

const CLUSTER = "/v1/clusters/{cluster}";

/** The stored document, with one change. */
function changed(change: (parts: ReturnType<typeof partsOf>) => unknown): Document {
  const document = readStored();
  change(partsOf(document));
  return document;
}

function partsOf({ paths, components: { schemas } }: Document) {
  const { get: list, post: create } = paths[`${CLUSTER}/services`];
  const limit = list.parameters.find(({ name }) => name === "limit");
  return { paths, schemas, list, create, limit, spec: schemas.ServiceSpec.properties, node: schemas.Node };
}

type Change = Parameters<typeof changed>[0];
const set = Object.assign;

describe("the guard", () => {
  it.each<[string, Change]>([
    ["volumes: the route is gone", ({ paths }) => delete paths[`${CLUSTER}/volumes`]],
    [`POST ${CLUSTER}/services: the route is gone`, ({ paths }) => delete paths[`${CLUSTER}/services`].post],
    ["no longer called listServices", ({ list }) => set(list, { operationId: "services" })],
    ["role deploy may no longer call it", ({ create }) => set(create, { description: "Needs the role admin." })],
    ["query parameter limit is gone", ({ limit }) => set(limit, { name: "count" })],
    ["query parameter limit is now required", ({ limit }) => set(limit, { required: true })],
    [
      "header parameter x is now required",
      ({ list }) => list.parameters.push({ name: "x", in: "header", required: true }),
    ],
    ["limit has maximum 5,", ({ limit }) => set(limit.schema, { maximum: 5 })],
    ["limit has minimum 2,", ({ limit }) => set(limit.schema, { minimum: 2 })],
    ["limit has multipleOf 10, where it had none", ({ limit }) => set(limit.schema, { multipleOf: 10 })],
    ["a body is now required", ({ list, create }) => set(list, { requestBody: create.requestBody })],
    ["body can no longer be application/json", ({ create }) => set(create.requestBody, { content: {} })],
    ["body.image is gone", ({ spec }) => delete spec.image],
    ["body.image is now required", ({ schemas }) => schemas.ServiceSpec.required.push("image")],
    ["body.services[].image has maxLength 9,", ({ spec }) => set(spec.image, { maxLength: 9 })],
    ["body.image has minLength 3, where it had none", ({ spec }) => set(spec.image, { minLength: 3 })],
    ['body.image has pattern "^a$"', ({ spec }) => set(spec.image, { pattern: "^a$" })],
    ["body.image can no longer be any string", ({ spec }) => set(spec.image, { enum: ["nginx"] })],
    ["body.replicas can no longer be any integer", ({ spec }) => set(spec.replicas, { type: "string" })],
    ["body.ports has maxItems 1,", ({ spec }) => set(spec.ports, { maxItems: 1 })],
    ['body.mode can no longer be "global"', ({ spec }) => set(spec.mode, { enum: ["replicated"] })],
    ['body.mode has default "job"', ({ spec }) => set(spec.mode, { default: "job" })],
    ["body.env.* has maxLength 1,", ({ spec }) => set(spec.env.additionalProperties, { maxLength: 1 })],
    ["body.env no longer has other fields", ({ spec }) => set(spec.env, { additionalProperties: false })],
    ["body.mounts[]", ({ schemas }) => schemas.MountSpec.oneOf.pop()],
    ["parallelism can no longer be any string", ({ schemas }) => schemas.UpdateSpec.properties.parallelism.anyOf.pop()],
    ["answer 201 is gone", ({ create }) => delete create.responses[201]],
    ["answer 200[].lastSeen is gone", ({ node }) => delete node.properties.lastSeen],
    ["answer 200.name may now be missing", ({ node }) => set(node, { required: [] })],
    ["answer 200.name can now be null", ({ node }) => set(node.properties.name, { type: ["string", "null"] })],
    ['answer 200.status can no longer be "down"', ({ node }) => set(node.properties.status, { enum: ["ready"] })],
    ["answer default.error is gone", ({ schemas }) => set(schemas.Error, { properties: {} })],
  ])("says: %s", (message, change) => {
    expect(losses(readStored(), changed(change)).join("\n")).toContain(message);
  });

  it("notices that an open route now needs a token", () => {
    const open = changed(({ list }) => delete list.security);
    expect(losses(open, readStored())).toEqual([`GET ${CLUSTER}/services: a token is now required`]);
  });

  it.each<[string, Change]>([
    ["a new route", ({ paths, list }) => set(paths, { "/v1/new": { get: list } })],
    ["a new optional parameter", ({ list }) => list.parameters.push({ name: "x", in: "query" })],
    ["a new optional field", ({ spec }) => set(spec, { colour: { type: "string" } })],
    ["a new field in every answer", ({ node }) => set(node.properties, { age: {} }) && node.required.push("age")],
    ["a new status", ({ list }) => set(list.responses, { 304: {} })],
    ["a new value", ({ spec, node }) => spec.mode.enum.push("daily") && node.properties.status.enum.push("asleep")],
    ["a new alternative", ({ schemas }) => schemas.MountSpec.oneOf.unshift({ type: "object", required: ["nfs"] })],
    ["a wider type", ({ limit }) => set(limit.schema, { type: ["number", "string"] })],
    ["looser bounds", ({ limit }) => set(limit.schema, { minimum: 0, maximum: 1e9 })],
    ["a dropped rule", ({ spec }) => delete spec.image.pattern],
    ["a new description", ({ spec }) => set(spec.image, { description: "Other words" })],
    [
      "a schema that has moved",
      ({ schemas, spec }) => set(schemas, { Moved: spec.image }) && set(spec, { image: { $ref: "#/x/Moved" } }),
    ],
  ])("lets pass %s", (_, change) => {
    expect(losses(readStored(), changed(change))).toEqual([]);
  });

  it("follows a schema that refers to itself", () => {
    const nested = changed(({ node }) => set(node.properties, { parent: { $ref: "#/components/schemas/Node" } }));
    expect(losses(nested, structuredClone(nested))).toEqual([]);
  });
});

it("a refresh stores an addition, and refuses a loss", () => {
  const folder = mkdtempSync(join(tmpdir(), "muster-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "stored.json");
  copyFileSync(STORED, path);

  const grown = changed(({ spec }) => set(spec, { colour: { type: "string" } }));
  expect(refresh(path, grown)).toEqual([]);
  expect(readStored(path)).toEqual(grown);

  const text = readFileSync(path, "utf8");
  expect(refresh(path, readStored(), { patternsAreWider: true }).join()).toContain("body.colour is gone");
  grown.components.schemas.ServiceSpec.properties.image.pattern = ".";
  expect(refresh(path, grown).join()).toContain("body.image has pattern");
  expect(readFileSync(path, "utf8")).toBe(text);
  expect(refresh(path, grown, { patternsAreWider: true })).toEqual([]);
});
