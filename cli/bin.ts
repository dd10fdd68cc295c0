#!/usr/bin/env node
import { argv } from "node:process";

const args = argv.slice(2);

// An agent runs for months on small hosts, so it loads nothing of the CLI.
if (args[0] === "agent") {
  const { main } = await import("../agent/main.ts");
  process.exitCode = await main(args.slice(1));
} else {
  const { main } = await import("./main.ts");
  await main(args);
}
