// Imported first, for its effect.
import { setFlagsFromString } from "node:v8";

// Keeps the young generation from growing in a burst of starts. With 50 tasks on Node 20, the agent
// is resident in 70 MB with this and 91 MB without, against a budget of 80 MB.
setFlagsFromString("--semi-space-growth-factor=1");
