// Which folder may import which. `npm run generate` turns this into biome.layers.json, and the linter enforces that.
import { posix } from "node:path";

interface Part {
  root: string;
  /** Lowest first: a folder may import itself and those before it. "." is the part's own top folder. */
  folders: string;
  /** Other parts that all of it may import. */
  uses: string[];
  bannedPackages?: string[];
}

const PLATFORMS = ["node:*", "node:*/**", "cloudflare:*"];

const PARTS: Part[] = [
  { root: "schemas", folders: "primitives protocol spec api .", uses: [], bannedPackages: PLATFORMS },
  { root: "streams", folders: ".", uses: ["schemas"], bannedPackages: PLATFORMS },
  { root: "worker/common", folders: ".", uses: ["schemas"], bannedPackages: PLATFORMS },
  { root: "worker/keys", folders: ".", uses: ["schemas", "worker/common"] },
  {
    root: "worker/core",
    folders: `primitives state nodes tasks mesh volumes services images scheduler rollout volume-operations sync sessions
      discovery discovery/traefik ingress views releases orchestrator what-if alerts`,
    uses: ["schemas"],
    bannedPackages: PLATFORMS,
  },
  {
    root: "worker/cluster",
    folders: "platform storage clock access doorbell alarm transactions dispatcher operations scope backup .",
    uses: ["schemas", "worker/common", "worker/core"],
    bannedPackages: PLATFORMS,
  },
  { root: "worker/relay", folders: ".", uses: ["schemas", "streams"], bannedPackages: PLATFORMS },
  {
    root: "worker/objects",
    folders: ".",
    uses: ["schemas", "streams", "worker/common", "worker/keys", "worker/cluster", "worker/relay"],
  },
  {
    root: "worker/api",
    folders: "http routes .",
    uses: ["schemas", "streams", "worker/common", "worker/keys", "worker/objects", "dist"],
  },
  { root: "worker", folders: ".", uses: ["worker/objects", "worker/api"] },
  {
    root: "agent",
    folders: `platform host archive storage control-plane membership runtimes runtimes/engine-api runtimes/docker
      runtimes/process network/dns network volumes tasks logs data sessions steps ingress sync .`,
    uses: ["schemas", "streams"],
  },
  { root: "client", folders: ".", uses: ["schemas", "streams"], bannedPackages: PLATFORMS },
  {
    root: "cli",
    folders: `terminal system flags connection spec views wait logs sessions backup volumes
      formats/reader formats/compose formats/kubernetes formats/nomad formats images server hosts cloud dev completion
      commands .`,
    uses: ["schemas", "streams", "client", "agent"],
  },
  {
    root: "dashboard",
    folders: "text navigation session parts live actions grid logs terminal usage service stack pages shell .",
    uses: ["schemas", "client"],
    // It takes from schemas only what needs no zod, which would be most of its size.
    bannedPackages: [...PLATFORMS, "zod"],
  },
];

const foldersOf = ({ root, folders }: Part) => folders.split(/\s+/).map((folder) => posix.join(root, folder));

const RELATIVE = ["./**", "../**"];

function override(includes: string, group: string[], message: string) {
  const noRestrictedImports = { level: "error", options: { patterns: [{ group, message }] } };
  const files = [includes, "!**/*.test.ts", "!**/*.fixture.ts", "!**/*.mjs"];
  return { includes: files, linter: { rules: { style: { noRestrictedImports } } } };
}

function overridesFor(part: Part) {
  const folders = foldersOf(part);
  return folders.map((folder, index) => {
    const allowed = [
      ...part.uses.map((root) => `${root}/**`),
      ...folders.slice(0, index + 1).map((one) => `${one}/*`),
    ].map((files) => {
      const path = posix.relative(folder, files);
      return path.startsWith("..") ? `!${path}` : `!./${path}`;
    });
    const message = `Imports point one way: scripts/layers.ts says what ${folder} may import.`;
    return override(`${folder}/*`, [...RELATIVE, ...allowed, ...(part.bannedPackages ?? [])], message);
  });
}

/** The text of biome.layers.json. The last override that matches a file decides, so the first catch new folders. */
export function layersConfig(): string {
  const unlisted = PARTS.filter(({ root }) => !root.includes("/")).map(({ root }) =>
    override(`${root}/**`, RELATIVE, "Give this folder its place in scripts/layers.ts, and run `npm run generate`."),
  );
  const lines = [...unlisted, ...PARTS.flatMap(overridesFor)].map((one) => JSON.stringify(one));
  return `{"overrides": [\n${lines.join(",\n")}\n]}\n`;
}
