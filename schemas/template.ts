import * as z from "zod";

export const RuntimeName = z.enum(["docker", "process"]);
export type RuntimeName = z.infer<typeof RuntimeName>;

export const Resources = z.object({ cpus: z.number().min(0), memoryBytes: z.int().min(0) });
export type Resources = z.infer<typeof Resources>;

const Strings = z.record(z.string(), z.string());

/**
 * The part of a spec that a task runs, with its defaults filled in: what an agent is given.
 * The API has checked the spec, so this states only its shape, and ignores unknown fields.
 */
export const Template = z.object({
  runtime: RuntimeName,
  image: z.string().optional(),
  command: z.array(z.string()).optional(),
  entrypoint: z.array(z.string()).optional(),
  env: Strings.optional(),
  labels: Strings.optional(),
  user: z.string().optional(),
  workingDir: z.string().optional(),
  hostname: z.string().optional(),
  network: z.enum(["bridge", "host"]),
  ports: z
    .array(
      z.object({
        name: z.string().optional(),
        target: z.int().optional(),
        published: z.int().optional(),
        protocol: z.enum(["tcp", "udp"]),
        hostIp: z.string().optional(),
      }),
    )
    .optional(),
  mounts: z
    .array(
      z.object({
        type: z.enum(["bind", "volume", "tmpfs"]),
        source: z.string().optional(),
        target: z.string(),
        readOnly: z.boolean().optional(),
        sizeBytes: z.int().optional(),
        mode: z.int().optional(),
      }),
    )
    .optional(),
  reservations: Resources.partial().optional(),
  limits: Resources.partial().optional(),
  restart: z.object({
    condition: z.enum(["any", "on-failure", "none"]),
    delayMs: z.number(),
    maxAttempts: z.int().optional(),
  }),
  stopSignal: z.string().optional(),
  stopGraceMs: z.number(),
  fenceAfterMs: z.number().optional(),
});
export type Template = z.infer<typeof Template>;

/**
 * An agent reports the template fields that it was built with, and is given only templates made of
 * those. New behaviour therefore goes in a new top-level field, never inside an old one.
 */
export const FEATURES = Object.keys(Template.shape);
