import * as z from "zod";
import { Id, Name, Timestamp } from "../primitives/text.ts";
import { TASK_STATES } from "./task-states.ts";

export const TaskState = z.enum(TASK_STATES);
export type TaskState = z.infer<typeof TaskState>;

export const Task = z
  .object({
    id: Id,
    service: Name,
    slot: z.union([z.int(), Name]).describe("The replica's number, or the node's name in a global service"),
    run: z.int().nullable().describe("Of a job"),
    oneOff: z.literal(true).optional().describe("`muster run` started it. It isn't one of its service's replicas"),
    node: Name.nullable().describe("Null until the task is placed"),
    state: TaskState,
    reason: z.string().describe("Why it is in that state; empty when there is nothing to say"),
    containerId: z.string().nullable(),
    address: z.string().nullable().describe("On the network between nodes"),
    image: z.string().nullable(),
    revision: z.int(),
    restarts: z.int(),
    crashLooping: z.boolean().describe("It keeps exiting, and hasn't been steady for a while"),
    exitCode: z.int().nullable(),
    ports: z.array(
      z.object({
        name: z.string().optional(),
        target: z.int(),
        published: z.int(),
        protocol: z.enum(["tcp", "udp"]),
        hostIp: z.string().optional(),
      }),
    ),
    createdAt: Timestamp.nullable(),
  })
  .meta({ id: "Task" });
export type Task = z.infer<typeof Task>;

export const TaskFilter = z.strictObject({
  service: Name.optional(),
  stack: Name.optional(),
  node: z.union([Name, Id]).optional(),
  state: TaskState.optional(),
});
export type TaskFilter = z.infer<typeof TaskFilter>;
