import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { ERROR_STATUS } from "../schemas/api/error.ts";
import { LIMITS } from "../schemas/primitives/limits.ts";
import { VERSION } from "../schemas/primitives/version.ts";
import { MUTANTS } from "./simulator/mutants/mutants.ts";

const read = (path) => readFileSync(path, "utf8");
const anchorsIn = (page) =>
  Array.from(read(page).matchAll(/^#+ (.*)/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
const pages = [
  "README.md",
  "CONTRIBUTING.md",
  "SECURITY.md",
  ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? join("docs", name) : [])),
];

describe("the docs", () => {
  it("state every limit as it is", () => {
    const rows = [...read("docs/limits.md").matchAll(/^\| `(\w+)` \| ([\d,]+) \|/gm)];
    expect(Object.fromEntries(rows.map(([, name, value]) => [name, Number(value.replaceAll(",", ""))]))).toEqual(
      LIMITS,
    );
  });

  it("list every error code under its status", () => {
    for (const [code, status] of Object.entries(ERROR_STATUS)) {
      expect(read("docs/api.md")).toMatch(new RegExp(`^\\| ${status} \\|.*\`${code}\``, "m"));
    }
  });

  it("say which check catches each planted bug", () => {
    for (const { bug } of MUTANTS) expect(read("docs/testing.md")).toContain(`| ${bug} |`);
  });

  it.each(pages)("link only to files and headings that exist, in %s", (page) => {
    const links = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)];
    const broken = links.filter(([, file, heading]) => {
      const target = file === "" ? page : join(dirname(page), file);
      return !existsSync(target) || (heading !== undefined && !anchorsIn(target).includes(heading));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });

  it("follow a heartbeat and a deploy through files that exist", () => {
    const paths = Array.from(read("docs/architecture.md").matchAll(/`([\w-]+\/[\w/.-]*)`/g), ([, path]) => path);
    const roots = [".", "worker", "schemas"];
    expect(paths.filter((path) => !roots.some((root) => existsSync(join(root, path))))).toEqual([]);
  });

  it("are all listed in the README", () => {
    expect(pages.filter((page) => page !== "README.md" && !read("README.md").includes(`](${page})`))).toEqual([]);
  });
});

it("the version is the package's", () => {
  expect(VERSION).toBe(JSON.parse(read("package.json")).version);
});
