// xterm.js writes style elements and style attributes, which `style-src 'self'` refuses, and a nonce can't cover an
// attribute. This has it set the same styles through the CSSOM, which only script can reach, so the policy stays whole.
import { readFile } from "node:fs/promises";

const REWRITES = [
  // See adopted-style.ts.
  { from: '.createElement("style")', to: '.createElement("adopted-style")' },
  { from: '.setAttribute("style",', to: ".style.cssText=(" },
];

export const xtermWithinPolicy = {
  name: "xterm-within-policy",
  setup(build) {
    build.onLoad({ filter: /@xterm[\\/]xterm[\\/]lib[\\/]/ }, async ({ path }) => {
      let contents = await readFile(path, "utf8");
      for (const { from, to } of REWRITES) {
        if (!contents.includes(from)) throw new Error(`xterm.js no longer has ${from}: see how it sets styles now`);
        contents = contents.replaceAll(from, to);
      }
      return { contents };
    });
  },
};
