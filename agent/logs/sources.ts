import type { LogRequest } from "../../schemas/protocol/logs.ts";
import type { Runtime } from "../runtimes/runtime.ts";
import type { Converger } from "../tasks/converger.ts";
import { lastOfEachSlot } from "../tasks/garbage-collector.ts";
import { isUp } from "../tasks/task.ts";

export type Holdings = Pick<Converger, "tasks" | "observers">;

/** A container or process whose output is asked for. */
export interface Source {
  runtime: Runtime;
  id: string;
  slot: string;
  /** The date of the failure that the output ends with. */
  failedAt?: number;
  /** While this stays the same, it writes nothing. Undefined while it runs. */
  restingAfter?: string | undefined;
}

function current({ tasks }: Holdings, service: string): Source[] {
  return tasks.flatMap(({ identity, instance, observer: { runtime, latest } }) => {
    if (identity.service !== service || !instance || !latest) return [];
    const restingAfter = isUp(instance) ? undefined : (instance.lastRun ?? "");
    return { runtime, id: instance.id, slot: identity.slot, restingAfter };
  });
}

function failed({ tasks, observers }: Holdings, service: string): Source[] {
  const inPlace = tasks.flatMap(({ identity, instance, observer: { runtime }, history: { lastFailure } }) =>
    lastFailure && lastFailure.id === instance?.id
      ? { ...identity, runtime, id: lastFailure.id, failedAt: lastFailure.at }
      : [],
  );
  const kept = observers.flatMap(({ runtime, latest }) => latest?.kept.map((one) => ({ ...one, runtime })) ?? []);
  return lastOfEachSlot([...inPlace, ...kept].filter((one) => one.service === service));
}

export const sourcesFor = (holdings: Holdings, { service, previous }: LogRequest) =>
  previous ? failed(holdings, service) : current(holdings, service);

/** Why some of a service's output is out of reach, if it is. */
export function outageFor({ tasks }: Holdings, { service }: LogRequest): string | undefined {
  const observer = tasks.find(({ identity, observer }) => identity.service === service && !observer.latest)?.observer;
  return observer && (observer.health?.error ?? `the ${observer.runtime.name} runtime isn't answering`);
}
