import type { Template } from "../../schemas/protocol/template.ts";
import type { Launch, Owner } from "./runtime.ts";

export const OWNER: Owner = { clusterId: "c1", node: "alpha" };

export function aLaunch(template: Partial<Template>, task: Partial<Launch> = {}): Launch {
  return {
    id: "t1",
    service: "web",
    slot: "1",
    specHash: "h1",
    hostPorts: [],
    ...task,
    template: {
      runtime: template.image ? "docker" : "process",
      network: template.image ? "bridge" : "host",
      restart: { condition: "any", delayMs: 0 },
      stopGraceMs: 10_000,
      ...template,
    },
  };
}
