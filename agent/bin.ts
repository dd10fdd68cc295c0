#!/usr/bin/env node
import "./v8-flags.ts";
import { main } from "./main.ts";

// A stop that is still under way is the engine's to finish, and mustn't keep the agent alive.
process.exit(await main(process.argv.slice(2)));
