import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { nativeJsonSchema } from "../../cli/formats/native.ts";
import { readWorkload } from "../../cli/formats/read.ts";
import { FILE_LIMITS } from "../../cli/formats/reader/limits.ts";
import { FilesRefused } from "../../cli/formats/reader/report.ts";
import { containing, printed, problemsOf, read, scratch } from "./support.ts";

const example = (name: string) => readFileSync(`examples/${name}`, "utf8");
const EXAMPLES = ["shop.stack.yml", "edge-router.nomad", "log-collector.yaml", "heartbeat.muster.yaml"];

describe.each(EXAMPLES)("%s", (name) => {
  const text = example(name);
  const utf16 = () => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");

  it.each([
    ["a byte-order mark", `\uFEFF${text}`],
    ["CRLF", text.replaceAll("\n", "\r\n")],
    ["UTF-16", utf16()],
    ["big-endian UTF-16", utf16().swap16()],
    ["UTF-16 with no mark", Buffer.from(text, "utf16le")],
    ["trailing blanks", `${text.replaceAll("\n", " \t\n")}\n\t`],
  ])("reads the same with %s", async (_, variant) => expect(await read(variant)).toEqual(await read(text)));

  it("reads the same once converted", async () => {
    const converted = await read(text);
    expect(await read(printed(converted))).toEqual(converted);
  });
});

it("reads one spec or a list of them, and finds a fault's line", async () => {
  expect(await read("- {name: a, image: a, env: {PORT: 80}}\n- {name: b, command: [b]}")).toMatchObject({
    name: "a",
    services: [{ env: { PORT: "80" } }, { name: "b" }],
  });
  expect(await problemsOf("name: a\nimage: a\nports:\n  - target: 1\n  - traget: 2\nreplicas: -1")).toEqual(
    containing("f1:5: ports[1].traget: unknown key: did you mean target?", "f1:6: replicas: "),
  );
});

const bomb = Array.from({ length: 30 }, (_, n) => `x-${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`).join("\n");
const doubling = Array.from({ length: 50 }, (_, n) => `a${n + 1} = "\${local.a${n}}\${local.a${n}}"`).join("\n");

it.each([
  ["nothing", "# only this\n", "f1: is empty"],
  ["prose", "Dear reader", "isn't a Compose file"],
  ["Latin-1", Buffer.from("a: 1\nb: caf\xe9", "latin1"), "f1:2: isn't UTF-8"],
  ["bad indentation", "services:\n  web:\n    image: a\n   user: b", "f1:4: broken YAML"],
  ["an open quote", 'services:\n  web:\n    image: "a\n    user: b\n', "f1:3: broken YAML"],
  ["a no-break space", "services:\n  web:\n    image:\u00a0a", "f1:3: has a no-break space"],
  ["an open block", 'job "a" {\n  group "b" {\n}', "f1:1: broken HCL: this job block isn't closed"],
  ["an alias bomb", `x-0: &a0 [a]\n${bomb}`, "expands to more than"],
  ["an alias in itself", "services: &a [*a]", "an alias holds itself"],
  ["doubling locals", `locals {\na0 = "x"\n${doubling}\n}\njob "a" { region = local.a50 }`, "expands to more than"],
  ["deep YAML", "[".repeat(100_000), "nested more than"],
  ["deep indentation", Array.from({ length: 2_500 }, (_, n) => `${" ".repeat(n)}a:`).join("\n"), "f1:"],
  ["deep HCL", `job "a" { b = ${"[".repeat(100_000)}`, "nested more than"],
  ["a long sum in a heredoc", `job "a" {\nb = <<E\n\${${"1+".repeat(50_000)}1}\nE\n}`, "f1:2"],
  ["many values", `[${"1,".repeat(2_000_000)}]`, "too many values"],
  ["a huge file", "#".repeat(FILE_LIMITS.bytes + 1), "larger than the limit of 5 MiB"],
  ["two formats", [example("shop.stack.yml"), example("log-collector.yaml")], "apply each format by itself"],
])("refuses %s", async (_, content, problem) => expect(await problemsOf(content)).toEqual(containing(problem)));

describe("no input crashes a reader", () => {
  const numRuns = Number(process.env.MUSTER_FUZZ_RUNS ?? 150);
  const survives = async (text: string | Uint8Array) => {
    const inputs = [{ path: `${scratch}/fuzz`, content: Buffer.from(text) }];
    await readWorkload(inputs, { name: "fuzz", environment: {} }).catch((error) => {
      if (!(error instanceof FilesRefused) || error.problems.length === 0) throw error;
    });
  };

  it("of any bytes", () => fc.assert(fc.asyncProperty(fc.uint8Array(), survives), { numRuns }));

  const pieces = fc.constantFrom(..."{}[]\"'$#\n:=&*!,-", "${", "<<E\n", "%{", "null", "__proto__", "");
  it.each(EXAMPLES)("of %s with its text damaged", (name) => {
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(12), pieces), { minLength: 1, maxLength: 3 });
    const damaged = edits.map((list) =>
      list.reduce(
        (text, [at, cut, piece]) => text.slice(0, at % text.length) + piece + text.slice((at % text.length) + cut),
        example(name),
      ),
    );
    return fc.assert(fc.asyncProperty(damaged, survives), { numRuns });
  });

  const keys = fc.constantFrom(
    ..."name ports volumes networks secrets configs extends include x-muster env dependsOn deploy labels source".split(
      " ",
    ),
    ..."kind items spec affinity securityContext livenessProbe constraints __proto__ constructor".split(" "),
  );
  it.each(EXAMPLES.filter((name) => !name.endsWith(".nomad")))("of %s with values of the wrong shape", (name) => {
    const shape = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.dictionary(keys, fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 }),
    );
    const original = JSON.stringify(parseAllDocuments(example(name), { merge: true })[0].toJS());
    const containers = (value) =>
      typeof value === "object" && value ? [value, ...Object.values(value).flatMap(containers)] : [];
    const property = fc.asyncProperty(fc.nat(), fc.oneof(fc.nat(), keys), shape, (at, key, value) => {
      const root = JSON.parse(original);
      const parent = containers(root)[at % containers(root).length];
      const own = Object.keys(parent);
      Object.defineProperty(parent, typeof key === "number" ? own[key % own.length] : key, { value, enumerable: true });
      return survives(JSON.stringify(root));
    });
    return fc.assert(property, { numRuns });
  });
});

it('publishes the current JSON Schema (if not, run "npm run generate")', () => {
  expect(JSON.parse(readFileSync("docs/muster.schema.json", "utf8"))).toEqual(nativeJsonSchema());
});
