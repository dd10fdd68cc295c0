import { LIMITS } from "../../../schemas/limits.ts";
import type { PageQuery } from "../../../schemas/page.ts";
import type { ServiceSpec } from "../../../schemas/spec.ts";
import type { Task, TaskFilter } from "../../../schemas/task.ts";
import { reconcile } from "../../core/reconcile.ts";
import { saveService } from "../../core/revisions.ts";
import { explain } from "../../core/views/explain.ts";
import { serviceView } from "../../core/views/services.ts";
import { taskRows } from "../../core/views/tasks.ts";
import { Refusal } from "../../refusal.ts";
import { type Context, checkLimit, findNode, findService } from "./context.ts";
import { page } from "./paging.ts";

type Named = { name: string };

function save({ state, now }: Context, spec: ServiceSpec, options?: { restart: boolean }) {
  const others = [...state.services.values()].filter((other) => other.spec.name !== spec.name);
  const replicas = others.reduce((sum, other) => sum + (other.spec.replicas ?? 0), spec.replicas ?? 1);
  checkLimit(others.length + 1, LIMITS.services, "services in a cluster");
  checkLimit(replicas, LIMITS.replicas, "replicas in a cluster");
  const volumes = (spec.mounts ?? []).filter(
    (mount) => mount.type === "volume" && !state.volumes.has(mount.source ?? ""),
  );
  if (volumes.length > 0)
    checkLimit(state.volumes.size + volumes.length, LIMITS.volumes, "volumes with a home in a cluster");
  const service = saveService(state, spec, now, options);
  reconcile(state, now);
  return serviceView(state, service, now);
}

export const serviceOperations = {
  listServices: ({ state, now }: Context, query: PageQuery) =>
    page(
      state.services.values(),
      query,
      ({ spec }) => spec.name,
      (service) => [serviceView(state, service, now)],
    ),

  getService: ({ state, now }: Context, { name }: Named) => serviceView(state, findService(state, name), now),

  explainService: ({ state, now }: Context, { name }: Named) => explain(state, findService(state, name), now),

  createService(context: Context, spec: ServiceSpec) {
    if (context.state.services.has(spec.name)) {
      throw new Refusal("name_taken", `service ${spec.name} already exists: change it with \`muster service update\``);
    }
    return save(context, spec);
  },

  updateService(context: Context, { name, spec, ifVersion }: Named & { spec: ServiceSpec; ifVersion?: number }) {
    if (spec.name !== name) throw new Refusal("invalid_request", `name: must be ${name}; a service can't be renamed`);
    const { version, spec: old } = findService(context.state, name);
    if (ifVersion !== undefined && ifVersion !== version) {
      const versions = `it is at version ${version}, not ${ifVersion}`;
      throw new Refusal("stale_version", `service ${name} was changed by someone else (${versions}): try again`);
    }
    if (spec.mode !== old.mode) {
      throw new Refusal(
        "invalid_request",
        `mode: can't change from ${old.mode}; remove the service and create it again`,
      );
    }
    return save(context, spec);
  },

  scaleService(context: Context, { name, replicas }: Named & { replicas: number }) {
    const { spec } = findService(context.state, name);
    if (spec.mode !== "replicated") {
      throw new Refusal("invalid_request", `replicas: ${name} is a ${spec.mode} service, which has no count to scale`);
    }
    return save(context, { ...spec, replicas });
  },

  restartService: (context: Context, { name }: Named) =>
    save(context, findService(context.state, name).spec, { restart: true }),

  removeService({ state }: Context, { name }: Named) {
    findService(state, name);
    state.putService(name, undefined);
    state.journal.log({ type: "service.removed", service: name, message: `service ${name} was removed` });
  },

  serviceTasks: (context: Context, { name, ...query }: Named & PageQuery) =>
    listTasks(context, { ...query, service: findService(context.state, name).spec.name }),

  listTasks,
};

function listTasks({ state, now }: Context, query: TaskFilter & PageQuery) {
  const node = query.node === undefined ? undefined : findNode(state, query.node);
  const slots = node ? state.slotsOn(node.id) : query.service ? state.slotsOf(query.service) : state.slots.values();
  const rowsOf = taskRows(state, now);
  const matches = (task: Task) =>
    task.service === (query.service ?? task.service) &&
    task.node === (node?.name ?? task.node) &&
    task.state === (query.state ?? task.state);
  // A space sorts before any character of a name, so a service's slots stay together.
  return page(
    slots,
    query,
    ({ service, key }) => `${service} ${key}`,
    (slot) => rowsOf(slot).filter(matches),
  );
}
