// Nomad jobs. Each group becomes a service.

import type { Field } from "../reader/field.ts";
import { all, noted, readElsewhere, refused } from "../reader/key-handlers.ts";
import type { Source } from "../reader/source.ts";
import { type ReadOptions, StackDraft } from "../reader/stack-draft.ts";
import { duration } from "../reader/units.ts";
import { readHcl } from "./hcl.ts";
import { readPeriodic, restart, update } from "./lifecycle.ts";
import { datacenters, nodePool } from "./placement.ts";
import { readTask, sharedHandlers } from "./task.ts";
import { block, blocks, eachBlock, labelOf, type TaskContext } from "./task-context.ts";
import { DECLARATIONS } from "./variables.ts";

const MODES = { service: "replicated", system: "global", batch: "job", sysbatch: "global-job" } as const;

const nameOf = (field: Field) => labelOf(field).replace(/[^\w.-]+/g, "-");

function readJob(context: TaskContext): void {
  const { draft, job } = context;
  job.read({
    ...all("group task id name", readElsewhere),
    ...sharedHandlers(context),
    type: draft.take((field) => ({ mode: field.pick(MODES) })),
    datacenters: draft.take(datacenters),
    node_pool: draft.take(nodePool),
    update: update(context),
    periodic: eachBlock((periodic) => readPeriodic(draft, periodic)),
    ...all("region namespace multiregion", noted("the job goes to the cluster that it is applied to")),
    ...all("priority all_at_once", noted("tasks are placed as they fit, and none is evicted")),
    ...all("migrate reschedule", noted("Muster moves a task when its node is down or drained")),
    ...all("ui vault_token consul_token", noted("it is for Nomad itself")),
    parameterized: refused("nothing dispatches jobs here, so remove it and give the parameters with --var"),
  });
}

function readGroup(context: TaskContext): void {
  const { draft, group } = context;
  group.read({
    ...all("task network service volume", readElsewhere),
    ...sharedHandlers(context),
    count: draft.take((field) => {
      const isOnePerNode = draft.spec.mode?.startsWith("global");
      if (isOnePerNode && field.integer() !== 1) field.refuse("must be 1: a system job has one task on each node");
      return { replicas: isOnePerNode ? undefined : field.integer() };
    }),
    update: update(context),
    restart: restart(context),
    shutdown_delay: draft.take((field) => ({ shutdownDelay: duration(field) })),
    stop_after_client_disconnect: draft.take((field) => ({ fenceAfter: duration(field) })),
    disconnect: eachBlock((disconnect) =>
      disconnect.read({
        ...all(
          "stop_on_client_after stop_after",
          draft.take((field) => ({ fenceAfter: duration(field) })),
        ),
        ...all("lost_after reconcile", noted("the cluster's downAfter says when a task is lost")),
        replace: (field) => field.boolean() || refused("a lost task is replaced, so use stop_on_client_after")(field),
      }),
    ),
    prevent_reschedule_on_lost: (field) =>
      field.boolean() && refused("a lost task is replaced, so use stop_after_client_disconnect")(field),
    ...all("migrate reschedule max_client_disconnect", noted("Muster moves a task when its node is down or drained")),
    ephemeral_disk: noted("a task's own files go with it, so keep data in a volume"),
    scaling: noted("Muster runs no autoscaler"),
  });
}

function readService(stack: StackDraft, job: Field, group: Field, task: Field, name: string): void {
  const driver = task.need("driver");
  if (!["docker", "podman", "raw_exec"].includes(driver.text())) {
    driver.object(
      `the ${driver.text()} driver isn't supported: use docker, or raw_exec for a program that is on the nodes`,
    );
    return;
  }
  const isProcess = driver.text() === "raw_exec";
  if (isProcess) driver.note('runs only on nodes whose agent has "--allow-process"');
  const draft = stack.addService(group, name);
  const context: TaskContext = {
    stack,
    draft,
    job,
    group,
    task,
    config: block(task, "config"),
    isProcess,
    ports: new Map(),
  };
  job.attempt(() => readJob(context));
  group.attempt(() => readGroup(context));
  readTask(context);
  draft.dropMisplaced();
}

function readGroups(stack: StackDraft, job: Field): void {
  // A task that stands directly in the job is a group by itself.
  const loose = blocks(job, "task");
  const groups = [...blocks(job, "group"), ...loose];
  if (groups.length === 0) job.refuse("needs a group with a task");
  job.with(groups).each((written) => {
    const group = loose.includes(written) ? written.with(new Map([["task", written]])) : written;
    const tasks = blocks(group, "task");
    if (tasks.length === 0) group.refuse("needs a task");
    if (tasks.length > 1) {
      group.object(
        `has several tasks (${tasks.map(labelOf).join(", ")}), and a service runs one container: give each a group of its own`,
      );
    }
    const name = groups.length > 1 ? `${nameOf(job)}_${nameOf(group)}` : nameOf(job);
    group
      .with(tasks)
      .each((task) => readService(stack, job, group, task, tasks.length > 1 ? `${name}_${nameOf(task)}` : name));
  });
}

export async function readNomad(sources: Source[], options: ReadOptions): Promise<StackDraft | undefined> {
  const jobs: Field[] = [];
  for (const source of sources) {
    const file = await readHcl(source, options);
    file?.read(all(`job ${DECLARATIONS.join(" ")}`, readElsewhere));
    if (file && !file.get("job")) file.object("has no job block");
    jobs.push(...blocks(file, "job"));
  }
  const [first] = jobs;
  if (!first) return undefined;
  const stack = new StackDraft(first, options.name ?? nameOf(first));
  for (const job of jobs) job.attempt(() => readGroups(stack, job));
  return stack;
}
