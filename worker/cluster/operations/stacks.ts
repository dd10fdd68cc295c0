import type { Stack, StackPlan, StackSpec } from "../../../schemas/api/stack.ts";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import { RequestError } from "../../common/request-error.ts";
import { reconcile } from "../../core/orchestrator/reconcile.ts";
import { byText } from "../../core/primitives/format.ts";
import { removeService, saveService } from "../../core/services/revisions.ts";
import {
  isNew,
  removeValue,
  type SealedValue,
  saveValue,
  staleValuesOf,
  usersOfValues,
  usesValue,
} from "../../core/services/values.ts";
import { type ValueRecord, valueKey } from "../../core/state/records.ts";
import type { State } from "../../core/state/state.ts";
import { planRemoval, planSave } from "../../core/views/plan.ts";
import { serviceView } from "../../core/views/services.ts";
import { dataOfRenamed } from "../../core/volumes/writers.ts";
import { admitChange } from "./admission.ts";
import type { Context } from "./context.ts";
import { rollUsers } from "./values.ts";

interface Application {
  name: string;
  services: ServiceSpec[];
  values: SealedValue[];
  digests?: StackSpec["digests"];
  prune: boolean;
  dryRun: boolean;
  renewAnonVolumes?: boolean;
}

const servicesOf = (state: State, stack: string) =>
  [...state.services.values()].flatMap(({ spec }) => (spec.stack === stack ? spec.name : []));
const valuesOf = (state: State, stack: string) => [...state.values.values()].filter((value) => value.stack === stack);

/** A stack changes only what is its own. */
function checkOwnership(state: State, { name, services, values }: Application): void {
  const claims = [
    ...services.map((spec) => ({ what: `service ${spec.name}`, holder: state.services.get(spec.name)?.spec })),
    ...values.map((value) => ({
      what: valueKey(value),
      holder: isNew(state, value) ? state.values.get(valueKey(value)) : undefined,
    })),
  ];
  const seen = new Set<string>();
  for (const { what, holder } of claims) {
    if (seen.has(what)) throw new RequestError("invalid_request", `${what} is given twice`);
    seen.add(what);
    if (!holder || holder.stack === name) continue;
    const whose = holder.stack === undefined ? "belongs to no stack" : `belongs to stack ${holder.stack}`;
    throw new RequestError("name_taken", `${what} already exists, and ${whose}: remove it, or rename one of the two`);
  }
}

/** Two databases on one folder lose what they commit, so the old name must go as the new one comes. */
function checkRenames(state: State, specs: ServiceSpec[], orphans: string[]): void {
  for (const old of orphans.flatMap((name) => state.services.get(name) ?? [])) {
    for (const spec of specs.filter(({ name }) => !state.services.has(name))) {
      const data = dataOfRenamed(old, spec);
      if (data === undefined) continue;
      const danger = `${spec.name} looks like ${old.spec.name} under a new name, and both would write to ${data}`;
      throw new RequestError("conflict", `${danger}: remove the old one with --prune, or keep both in the file`);
    }
  }
}

export const stackOperations = {
  listStacks({ state, now }: Context): Stack[] {
    const stacks = new Map<string, Stack>();
    for (const service of [...state.services.values()].sort((a, b) => byText(a.spec.name, b.spec.name))) {
      const { stack: name } = service.spec;
      if (name === undefined) continue;
      const stack = stacks.get(name) ?? { name, services: [], running: 0, desired: 0 };
      const view = serviceView(state, service, now);
      stack.services.push(view.name);
      stack.running += view.running;
      stack.desired += view.desired - view.completed;
      stacks.set(name, stack);
    }
    return [...stacks.values()].sort((a, b) => byText(a.name, b.name));
  },

  applyStack(context: Context, application: Application): StackPlan {
    const { state, now } = context;
    const { name: stack, values, prune, dryRun, renewAnonVolumes } = application;
    const specs = application.services.map((spec) => ({ ...spec, stack }));
    const names = new Set(specs.map(({ name }) => name));
    const absent = servicesOf(state, stack).filter((name) => !names.has(name));
    const removed = prune ? absent : [];
    const changed = values.filter((value) => isNew(state, value));
    checkOwnership(state, application);
    if (!prune) checkRenames(state, specs, absent);

    const optionsFor = (spec: ServiceSpec) => {
      const old = state.services.get(spec.name);
      const [newValue] = [
        ...changed.filter((value) => usesValue(spec, value)).map(valueKey),
        ...(old ? staleValuesOf(state, old) : []),
      ];
      const { digest } = application.digests?.find(({ service }) => service === spec.name) ?? {};
      return { newValue, renewAnonVolumes, digest };
    };
    const users = usersOfValues(state);
    const isWanted = (value: ValueRecord) =>
      values.some((given) => valueKey(given) === valueKey(value)) ||
      specs.some((spec) => usesValue(spec, value)) ||
      [...users.get(valueKey(value))].some((user) => !removed.includes(user));
    const unwanted = prune ? valuesOf(state, stack).filter((value) => !isWanted(value)) : [];
    admitChange(context, { specs, values: changed, removed, removedValues: unwanted });
    const planValues = (kind: ValueRecord["kind"]) =>
      [
        ...values.map((value) => ({ value, action: actionOn(state, value) })),
        ...unwanted.map((value) => ({ value, action: "remove" as const })),
      ].flatMap(({ value, action }) => (value.kind === kind ? { name: value.name, action } : []));
    const unsavedValues = new Set(changed.map(valueKey));
    const plan = {
      services: [
        ...specs.map((spec) => planSave(state, spec, now, { ...optionsFor(spec), unsavedValues })),
        ...removed.map((name) => planRemoval(state, name)),
      ],
      secrets: planValues("secret"),
      configs: planValues("config"),
      orphans: prune ? [] : absent,
    };
    if (dryRun) return plan;

    for (const name of removed) removeService(state, name);
    for (const value of unwanted) removeValue(state, value);
    for (const value of changed) saveValue(state, value, now, stack);
    for (const spec of specs) saveService(state, spec, now, optionsFor(spec));
    rollUsers(context, changed, names);
    return plan;
  },

  removeStack({ state, now }: Context, { name }: { name: string }) {
    const [services, values] = [servicesOf(state, name), valuesOf(state, name)];
    if (services.length + values.length === 0) {
      throw new RequestError("not_found", `there is no stack ${name} in cluster ${state.cluster.name}`);
    }
    for (const service of services) removeService(state, service);
    reconcile(state, now);
    const users = usersOfValues(state);
    for (const value of values) if (users.get(valueKey(value)).size === 0) removeValue(state, value);
  },
};

function actionOn(state: State, value: SealedValue) {
  if (!isNew(state, value)) return "none" as const;
  return state.values.has(valueKey(value)) ? ("update" as const) : ("create" as const);
}
