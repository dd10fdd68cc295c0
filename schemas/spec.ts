import * as z from "zod";
import { AttributeText, ConstraintText } from "./constraint.ts";
import { duration } from "./duration.ts";
import { LIMITS } from "./limits.ts";
import { contradictions } from "./spec-rules.ts";
import { dictionary, Labels, Name, text, VolumeName } from "./text.ts";

const Image = z
  .string()
  .max(LIMITS.keyLength * 2)
  .regex(
    /^(?:(?:[a-zA-Z0-9][a-zA-Z0-9.-]*|\[[0-9a-fA-F:]+\])(?::\d{1,5})?\/)?[a-z0-9]+(?:(?:[./]|__?|-+)[a-z0-9]+)*(?::\w[\w.-]{0,127})?(?:@[a-z0-9]+:[0-9a-f]{32,128})?$/,
    "must be an image reference, such as nginx:1.27 or registry.example.com/team/app:2",
  );

const Words = z.array(text(LIMITS.textLength)).max(LIMITS.arguments);

const VariableName = z
  .string()
  .max(LIMITS.keyLength)
  .regex(/^[^=\s\p{Cc}]+$/u, "must be a variable's name, without spaces or '='");

const AbsolutePath = text(LIMITS.pathLength).startsWith("/", "must be an absolute path");
const PortNumber = z.int().min(1).max(65_535);

export const PortSpec = z
  .strictObject({
    name: z
      .string()
      .regex(/^[a-zA-Z0-9][\w-]{0,62}$/, "must hold only letters, digits, '_' and '-'")
      .optional()
      .describe("The task finds the host port in the variable MUSTER_PORT_<name>"),
    target: PortNumber.optional().describe("The port that the program listens on"),
    published: PortNumber.optional().describe("The host port. Muster picks one when this is left out"),
    protocol: z.enum(["tcp", "udp"]).default("tcp"),
    hostIp: z.union([z.ipv4(), z.ipv6()], "must be an IP address").optional(),
  })
  .meta({ id: "PortSpec" });
export type PortSpec = z.infer<typeof PortSpec>;

export const MountSpec = z
  .discriminatedUnion("type", [
    z.strictObject({
      type: z.literal("bind"),
      source: AbsolutePath,
      target: AbsolutePath,
      readOnly: z.boolean().optional(),
    }),
    z.strictObject({
      type: z.literal("volume"),
      source: VolumeName.min(2).optional().describe("Left out for a volume that only this container uses"),
      target: AbsolutePath,
      readOnly: z.boolean().optional(),
    }),
    z.strictObject({
      type: z.literal("tmpfs"),
      target: AbsolutePath,
      sizeBytes: z.int().min(1).optional(),
      mode: z.int().min(0).max(0o7777).optional(),
    }),
  ])
  .meta({ id: "MountSpec" });
export type MountSpec = z.infer<typeof MountSpec>;

const Cpus = z.number().min(0.001).max(4_096);
const MemoryBytes = z
  .int()
  .min(1)
  .max(2 ** 50);

const ResourcesSpec = z.strictObject({
  reservations: z
    .strictObject({ cpus: Cpus.optional(), memoryBytes: MemoryBytes.optional() })
    .optional()
    .describe("What the scheduler sets aside on the node"),
  limits: z
    .strictObject({
      // Docker refuses anything smaller than these.
      cpus: Cpus.min(0.01).optional(),
      memoryBytes: MemoryBytes.min(6 * 2 ** 20).optional(),
    })
    .optional()
    .describe("What the engine enforces"),
});

const RestartSpec = z.strictObject({
  condition: z.enum(["any", "on-failure", "none"]).optional().describe("Default: any"),
  delay: duration("0s", "1h").optional().describe("The least wait before a restart. Default: 0s"),
  maxAttempts: z.int().min(1).max(1_000_000).optional().describe("Restarts in a row before the task fails"),
});

export const ServiceMode = z.enum(["replicated", "global"]);
export type ServiceMode = z.infer<typeof ServiceMode>;

export const Replicas = z.int().min(0).max(LIMITS.replicas);

const SpecFields = z.strictObject({
  name: Name,
  mode: ServiceMode.default("replicated"),
  replicas: Replicas.optional().describe("For a replicated service. Default: 1"),
  labels: Labels.optional().describe("On the service. Changing them restarts nothing"),

  constraints: z.array(ConstraintText).max(LIMITS.constraints).optional(),
  spread: z.array(AttributeText).max(8).optional().describe("Node attributes to spread replicas over"),
  maxReplicasPerNode: z.int().min(1).max(LIMITS.tasksPerNode).optional(),

  image: Image.optional().describe("Without one, `command` runs as a host process"),
  command: Words.optional(),
  entrypoint: Words.optional(),
  env: dictionary(VariableName, text(LIMITS.textLength), LIMITS.variables).optional(),
  containerLabels: Labels.optional(),
  user: z
    .string()
    .regex(/^\w[\w.@$-]{0,63}(?::\w[\w.@$-]{0,63})?$/, "must be USER or USER:GROUP, by name or number")
    .optional(),
  workingDir: AbsolutePath.optional(),
  hostname: Name.optional(),
  network: z.enum(["bridge", "host"]).optional().describe("Default: bridge"),
  ports: z.array(PortSpec).max(LIMITS.ports).optional(),
  mounts: z.array(MountSpec).max(LIMITS.mounts).optional(),
  resources: ResourcesSpec.optional(),
  restart: RestartSpec.optional(),
  stopSignal: z
    .string()
    .regex(
      /^(?:SIG)?(?:HUP|INT|QUIT|ABRT|KILL|USR1|USR2|PIPE|ALRM|TERM|WINCH|PWR|RTMIN\+\d{1,2})$/,
      "must be a signal's name, such as SIGTERM or SIGQUIT",
    )
    .optional(),
  stopGracePeriod: duration("0s", "24h").optional().describe("From the stop signal to SIGKILL. Default: 10s"),
  fenceAfter: duration("3s", "24h")
    .optional()
    .describe("A task is stopped once its node has been cut off this long, so a slot never runs twice"),
});

export type ServiceSpec = z.infer<typeof SpecFields>;
export type ServiceSpecInput = z.input<typeof SpecFields>;

export const ServiceSpec = SpecFields.superRefine(
  (spec, context) => {
    for (const { path, message } of contradictions(spec)) context.addIssue({ code: "custom", path, message });
  },
  { when: ({ issues }) => issues.length === 0 },
).meta({ id: "ServiceSpec" });
