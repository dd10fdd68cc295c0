import * as z from "zod";
import { LIMITS } from "../primitives/limits.ts";
import { LongName, Name } from "../primitives/text.ts";
import { Digest } from "../protocol/sync.ts";
import { ServiceSpec } from "../spec/service-spec.ts";
import { ServicePlan } from "./service.ts";
import { ValueWrite } from "./value.ts";

export const StackSpec = z
  .strictObject({
    services: z.array(ServiceSpec).max(LIMITS.servicesPerStack),
    secrets: z.array(ValueWrite).max(LIMITS.values).optional(),
    configs: z.array(ValueWrite).max(LIMITS.values).optional(),
    digests: z
      .array(z.strictObject({ service: Name, digest: Digest }))
      .max(LIMITS.servicesPerStack)
      .optional()
      .describe("What these services' tags name now. One that is pinned to another digest gets a new revision"),
  })
  .meta({ id: "StackSpec" });
export type StackSpec = z.infer<typeof StackSpec>;
export type StackSpecInput = z.input<typeof StackSpec>;

const ValuePlan = z.object({ name: LongName, action: ServicePlan.shape.action });

export const StackPlan = z
  .object({
    services: z.array(ServicePlan),
    secrets: z.array(ValuePlan),
    configs: z.array(ValuePlan),
    orphans: z.array(Name).describe("The stack's services that weren't given, and stay because prune wasn't asked"),
  })
  .meta({ id: "StackPlan" });
export type StackPlan = z.infer<typeof StackPlan>;

export const Stack = z
  .object({ name: Name, services: z.array(Name), running: z.int(), desired: z.int() })
  .meta({ id: "Stack" });
export type Stack = z.infer<typeof Stack>;
