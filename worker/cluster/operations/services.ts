import { LIMITS } from "../../../schemas/limits.ts";
import type { ServiceSpec } from "../../../schemas/spec.ts";
import type { TaskFilter } from "../../../schemas/task.ts";
import { reconcile } from "../../core/reconcile.ts";
import { saveService } from "../../core/revisions.ts";
import { explain } from "../../core/views/explain.ts";
import { byText } from "../../core/views/order.ts";
import { serviceView } from "../../core/views/services.ts";
import { taskViews } from "../../core/views/tasks.ts";
import { Refusal } from "../result.ts";
import { type Context, checkLimit, findNode, findService } from "./context.ts";

type Named = { name: string };

function save({ state, now }: Context, spec: ServiceSpec, options?: { restart: boolean }) {
  const others = [...state.services.values()].filter((other) => other.spec.name !== spec.name);
  const replicas = others.reduce((sum, other) => sum + (other.spec.replicas ?? 0), spec.replicas ?? 1);
  checkLimit(others.length + 1, LIMITS.services, "services in a cluster");
  checkLimit(replicas, LIMITS.replicas, "replicas in a cluster");
  const service = saveService(state, spec, now, options);
  reconcile(state, now);
  return serviceView(state, service, now);
}

export const serviceOperations = {
  listServices: ({ state, now }: Context) =>
    [...state.services.values()]
      .map((service) => serviceView(state, service, now))
      .sort((a, b) => byText(a.name, b.name)),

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

  serviceTasks: ({ state, now }: Context, { name }: Named) =>
    taskViews(state, state.slotsOf(findService(state, name).spec.name), now),

  listTasks({ state, now }: Context, filter: TaskFilter) {
    const node = filter.node === undefined ? undefined : findNode(state, filter.node);
    const slots = node ? state.slotsOn(node.id) : filter.service ? state.slotsOf(filter.service) : state.slots.values();
    return taskViews(state, slots, now).filter(
      (task) =>
        task.service === (filter.service ?? task.service) &&
        task.node === (node?.name ?? task.node) &&
        task.state === (filter.state ?? task.state),
    );
  },
};
