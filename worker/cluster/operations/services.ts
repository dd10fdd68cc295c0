import type { PageQuery } from "../../../schemas/api/page.ts";
import type { LogsOpen } from "../../../schemas/protocol/logs.ts";
import { isJob } from "../../../schemas/spec/modes.ts";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import { RequestError } from "../../common/request-error.ts";
import { markSurplus } from "../../core/orchestrator/rebalance.ts";
import { reconcile } from "../../core/orchestrator/reconcile.ts";
import { servicesOfStack } from "../../core/releases/record.ts";
import { removeService } from "../../core/services/revisions.ts";
import { type SaveOptions, saveService } from "../../core/services/update.ts";
import { explain } from "../../core/views/explain.ts";
import { planner } from "../../core/views/plan.ts";
import { reachView } from "../../core/views/reach.ts";
import { revisionView, serviceView } from "../../core/views/services.ts";
import { admitChange } from "./admission.ts";
import { type Context, findService } from "./context.ts";
import { withStoredImage } from "./images.ts";
import { page } from "./paging.ts";
import { type ExpectedService, findExpectedService } from "./preconditions.ts";

type Named = { name: string };
type Renewal = Pick<SaveOptions, "renewAnonVolumes">;
type Replacement = Named & Renewal & { spec: ServiceSpec; force?: boolean };

export function settledView({ state, now }: Context, name: string) {
  const { stack } = findService(state, name).spec;
  reconcile(state, now);
  const service = state.services.get(name);
  if (service) return serviceView(state, service, now);
  const outcome = `that would fail the release of stack ${stack}, whose automatic rollback would remove ${name}`;
  throw new RequestError(
    "conflict",
    `${outcome}. To keep it, apply a file; to undo the release, run "muster stack rollback ${stack}"`,
  );
}

function save(context: Context, given: ServiceSpec, options?: SaveOptions) {
  const spec = withStoredImage(context.state, given);
  admitChange(context, { specs: [spec] });
  saveService(context.state, spec, context.now, options);
  return settledView(context, spec.name);
}

function checkName({ name, spec }: Replacement): void {
  if (spec.name !== name)
    throw new RequestError("invalid_request", `name: must be ${name}; a service can't be renamed`);
}

export const serviceOperations = {
  listServices: ({ state, now }: Context, { stack, ...query }: PageQuery & { stack?: string }) =>
    page(
      () => (stack === undefined ? state.services.values() : servicesOfStack(state, stack)),
      query,
      ({ spec }) => spec.name,
      (service) => [serviceView(state, service, now)],
    ),

  getService: ({ state, now }: Context, { name }: Named) => serviceView(state, findService(state, name), now),

  explainService: ({ state, now }: Context, { name }: Named) => explain(state, findService(state, name), now),

  getReach: ({ state }: Context, { name, to }: Named & { to: string }) =>
    reachView(state, findService(state, name), findService(state, to)),

  serviceHistory: ({ state }: Context, { name }: Named) =>
    state.revisionsOf(findService(state, name).spec.name).map((revision) => revisionView(state, revision)),

  planService(context: Context, request: Replacement) {
    checkName(request);
    const { state, now } = context;
    const spec = withStoredImage(state, request.spec, { dryRun: true });
    admitChange(context, { specs: [spec] });
    const plan = planner(state, [request.name]);
    return state.rehearse(() => {
      saveService(state, spec, now, request);
      return plan(request.name);
    });
  },

  createService(context: Context, spec: ServiceSpec) {
    if (context.state.services.has(spec.name)) {
      throw new RequestError(
        "name_taken",
        `service ${spec.name} already exists: change it with "muster service update"`,
      );
    }
    return save(context, spec);
  },

  updateService(context: Context, request: Replacement & ExpectedService) {
    const { spec, force, renewAnonVolumes } = request;
    checkName(request);
    findExpectedService(context.state, request);
    return save(context, spec, { force, renewAnonVolumes });
  },

  scaleService(context: Context, request: ExpectedService & { replicas: number }) {
    const { name, replicas } = request;
    const { spec } = findExpectedService(context.state, request);
    if (spec.replicas === undefined) {
      throw new RequestError(
        "invalid_request",
        `replicas: ${name} is a ${spec.mode} service, which has no count to scale`,
      );
    }
    return save(context, { ...spec, replicas });
  },

  restartService(context: Context, { renewAnonVolumes, ...expected }: ExpectedService & Renewal) {
    const { spec, revision, restoredAt } = findExpectedService(context.state, expected);
    // A new version doesn't make a job run again, so its next run is when it gets that.
    const keepsVersions = !isJob(spec) || restoredAt === revision;
    return save(context, spec, { origin: "upkeep", force: true, keepsVersions, renewAnonVolumes });
  },

  rebalanceService(context: Context, request: ExpectedService) {
    const { name } = request;
    const service = findExpectedService(context.state, request);
    if (service.spec.mode !== "replicated") {
      throw new RequestError(
        "invalid_request",
        `${name} is a ${service.spec.mode} service: only replicas can be rebalanced`,
      );
    }
    markSurplus(context.state, service, context.now);
    return settledView(context, name);
  },

  removeService: ({ state }: Context, request: ExpectedService) =>
    removeService(state, findExpectedService(state, request).spec.name),

  openLogs: ({ state, logs, now }: Context, { name, ...selection }: Named & LogsOpen) => ({
    id: logs.open(state, { service: findService(state, name).spec.name }, selection, now),
  }),

  closeLogs: ({ logs }: Context, { id }: { id: string }) => logs.close(id),
};
