import type { MusterClient } from "../../client/index.ts";
import type { Service, ServicePlan } from "../../schemas/api/service.ts";
import { forEachTarget } from "../system/failure.ts";
import { note, print, printJson } from "../terminal/output.ts";
import { serviceNotes } from "../views/notes.ts";
import { planLines } from "../views/plan.ts";
import { awaitConvergence } from "./convergence.ts";

/** Where several services are named, a mistyped one must fail the command before any is changed. */
export async function findAllFirst(client: MusterClient, names: string[]): Promise<Service[]> {
  const services: Service[] = [];
  if (names.length > 1) for (const name of names) services.push(await client.getService(name));
  return services;
}

export function printPlan(plan: ServicePlan, json: boolean | undefined): void {
  if (json) printJson(plan);
  else print(planLines([plan]));
  note(...serviceNotes([plan]));
}

export async function changeAndWait<Target>(
  client: MusterClient,
  targets: Target[],
  { detach, timeout, runNow }: { detach?: boolean; timeout: string; runNow?: boolean | undefined },
  change: (target: Target) => Promise<Service>,
): Promise<void> {
  const changed: Service[] = [];
  await forEachTarget(targets, async (target) => {
    const service = await change(target);
    changed.push(service);
    print([service.name]);
  });
  note(...serviceNotes(detach ? changed : await awaitConvergence(client, changed, timeout, { runNow })));
}
