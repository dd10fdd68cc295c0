import { type TaskIdentity, taskKey } from "../../schemas/protocol/sync.ts";
import type { Target, TaskAccess } from "../runtimes/access.ts";
import type { Runtime } from "../runtimes/runtime.ts";
import type { Converger } from "../tasks/converger.ts";

export interface FoundTask {
  target: Target;
  access: TaskAccess;
}

/** The tasks that run now, one-off ones included. Their launches are as they were assigned. */
export function runningTasks({ tasks, oneOffs }: Converger): (Target & { runtime: Runtime })[] {
  return [
    ...tasks.flatMap(({ launch, instance, observer: { runtime } }) =>
      launch && instance?.state === "running" ? { id: instance.id, launch, runtime } : [],
    ),
    ...[...oneOffs].flatMap(({ launch, state, containerId: id, observer: { runtime } }) =>
      id && state === "running" ? { id, launch, runtime } : [],
    ),
  ];
}

export async function accessTo(runtime: Runtime): Promise<TaskAccess> {
  if (!runtime.access) throw new Error(`the ${runtime.name} runtime has no sessions`);
  return runtime.access();
}

export async function findTask(converger: Converger, identity: TaskIdentity | undefined): Promise<FoundTask> {
  const found = identity && runningTasks(converger).find(({ launch }) => taskKey(launch) === taskKey(identity));
  if (!found) throw new Error("the task is no longer running");
  const { id, launch, runtime } = found;
  return { target: { id, launch: converger.inputs.complete(launch) }, access: await accessTo(runtime) };
}
