// Loaded only by the commands that build or push, since tar and zlib would slow all others.

export { buildAndPush } from "./build.ts";
export { LocalEngine } from "./local-engine.ts";
export { pushImage } from "./push.ts";
