import { LIMITS } from "../../../schemas/primitives/limits.ts";
import type { Template } from "../../../schemas/protocol/template.ts";
import { meshFieldsFor, PLACEMENT_RULES, rolledBack, templateFor, used } from "../../../schemas/spec/fields.ts";
import { isGlobal, isJob } from "../../../schemas/spec/modes.ts";
import type { ValueKind } from "../../../schemas/spec/parts.ts";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import { isMeshOn } from "../mesh/subnets.ts";
import { canonical, hash, same } from "../primitives/hash.ts";
import type { TemplateRecord } from "../state/records.ts";
import { assignedTasks, type RevisionRecord, type ServiceRecord, valueKey } from "../state/records.ts";
import type { State } from "../state/state.ts";
import { putServiceWithRuns, withRuns } from "./jobs.ts";
import { noteScratch } from "./scratch.ts";
import { valueIdsOf } from "./values.ts";

export interface SaveOptions {
  /** Replace the tasks though nothing has changed. */
  force?: boolean;
  /** Replace the tasks, and give the new ones new anonymous volumes. */
  renewAnonVolumes?: boolean;
  /** Names a secret or config of the service's that has a new version. */
  newValue?: string | undefined;
  /** What its image's tag names now. */
  digest?: string | undefined;
  /** For a plan: by `valueKey`, the values whose new versions aren't stored. */
  unsavedValues?: ReadonlySet<string>;
}

export const withDefaults = (spec: ServiceSpec): ServiceSpec =>
  isGlobal(spec) ? spec : { ...spec, replicas: spec.replicas ?? 1 };

const sizes = new WeakMap<ServiceSpec, number>();

export function sizeOf(spec: ServiceSpec): number {
  const size = sizes.get(spec) ?? JSON.stringify(spec).length;
  sizes.set(spec, size);
  return size;
}

export const runsOnce = (spec: ServiceSpec) => isJob(spec) && !spec.schedule;

export const sameRules = (a: ServiceSpec, b: ServiceSpec) =>
  PLACEMENT_RULES.every((field) => same(used(a[field]), used(b[field])));

/** A process has no volumes, and each run of a job has new ones anyway. */
const renewsVolumes = (spec: ServiceSpec, { renewAnonVolumes }: SaveOptions) =>
  renewAnonVolumes === true && spec.image !== undefined && !isJob(spec);

/**
 * The template that the service's tasks must change to, if they must. Specs are compared, not hashes,
 * so the stored hash stands while the meaning does, even if a later Muster would hash it differently.
 */
function changedTemplate(state: State, spec: ServiceSpec, options: SaveOptions): Template | undefined {
  const { force, newValue, unsavedValues } = options;
  const old = state.services.get(spec.name);
  const versionOf = (kind: ValueKind, name: string) => {
    const key = valueKey({ kind, name });
    return (unsavedValues?.has(key) ? undefined : state.values.get(key)?.id) ?? "";
  };
  const templateOf = (one: ServiceSpec) => templateFor(one, { versionOf, isMeshOn: isMeshOn(state) });
  const template = templateOf(spec);
  // A new password is no reason to run an old migration again.
  const isRolled =
    (newValue && !runsOnce(spec)) ||
    renewsVolumes(spec, options) ||
    (options.digest !== undefined && options.digest !== state.templates.get(old?.specHash ?? "")?.digest);
  return old && !force && !isRolled && same(templateOf(old.spec), template) ? undefined : template;
}

/** A service as it is about to be stored. */
interface Update {
  service: ServiceRecord;
  /** If it needs one that isn't stored. */
  template?: TemplateRecord | undefined;
  revised: NewRevision | undefined;
}

/** What saving the spec would store, without storing it. Undefined if that changes nothing. */
export function prepareUpdate(
  state: State,
  id: string,
  given: ServiceSpec,
  now: number,
  options: SaveOptions,
): Update | undefined {
  const spec = withDefaults(given);
  const old = state.services.get(spec.name);
  const template = changedTemplate(state, spec, options);
  if (old && !template && same(old.spec, spec)) return undefined;

  const renews = renewsVolumes(spec, options);
  let specHash = old?.specHash ?? "";
  let record: TemplateRecord | undefined;
  if (template) {
    const revision = (old?.revision ?? 0) + 1;
    // Going back to what some tasks still run leaves those as they are.
    const running = options.force || renews || options.digest ? undefined : hashInUse(state, spec.name, id, template);
    specHash = running ?? hash(canonical([id, revision, template]));
    // A change of anything else must not ship whatever the tag has since come to mean.
    const keepsPin = old && !options.force && old.spec.image === spec.image;
    const digest = options.digest ?? (keepsPin ? state.templates.get(old.specHash)?.digest : undefined);
    if (!running) record = { specHash, serviceId: id, revision, template, digest };
  }
  const isRevised = !old || template !== undefined || !sameRules(old.spec, spec);
  const revised = isRevised ? { cause: causeOf(old, spec, options) } : undefined;
  const { service } = updateTo(state, { id, spec, specHash }, now, revised, options.force);
  return { service: renews ? { ...service, renewsVolumes: true } : service, template: record, revised };
}

/** Creates or changes a service. It gets a new revision only if its tasks may have to be replaced. */
export function saveService(state: State, spec: ServiceSpec, now: number, options: SaveOptions = {}): void {
  const update = prepareUpdate(state, state.services.get(spec.name)?.id ?? state.drawId(), spec, now, options);
  if (update) store(state, update, now);
}

function hashInUse(state: State, name: string, serviceId: string, template: Template): string | undefined {
  const hashes = new Set(
    [...state.slotsOf(name)].flatMap((slot) => assignedTasks(slot).map(({ specHash }) => specHash)),
  );
  return [...hashes].find((specHash) => {
    const record = state.templates.get(specHash);
    return record?.serviceId === serviceId && same(record.template, template);
  });
}

function causeOf(old: ServiceRecord | undefined, spec: ServiceSpec, options: SaveOptions): string {
  if (!old) return "created";
  const { force, newValue } = options;
  const renewal = renewsVolumes(spec, options) ? ", with new anonymous volumes" : "";
  if (same(old.spec, spec)) return `${force || !newValue ? "restarted" : `${newValue} has a new version`}${renewal}`;
  const fields = new Set([...Object.keys(old.spec), ...Object.keys(spec)] as (keyof ServiceSpec)[]);
  return `${[...fields].filter((field) => !same(old.spec[field], spec[field])).join(", ")} changed${renewal}`;
}

/** Whether the secrets and configs that it had are still there. */
export const isRestorable = (state: State, revision: RevisionRecord) =>
  valueIdsOf(state.templateOf(revision)).every((id) => state.blobs.has(id));

/** Brings back what a revision ran, down to its digest and its secrets' versions, as a new revision. */
export function rollBack(
  state: State,
  old: ServiceRecord,
  target: RevisionRecord,
  now: number,
  failure?: string,
): void {
  const spec = rolledBack(old.spec, target.spec);
  const cause = `rolled back to revision ${target.revision}${failure ? `, because ${failure}` : ""}`;
  // After a failure only what is known to have worked will do, since the network may be what failed.
  const specHash = failure && isMeshOn(state) ? target.specHash : onPresentNetwork(state, old, target);
  const revised = { cause, rolledBackFrom: old.revision, failure };
  store(state, updateTo(state, { id: old.id, spec, specHash }, now, revised), now);
}

/** The network has been turned on or off, and a container can't change its own. */
export function followNetwork(state: State, now: number): void {
  for (const service of [...state.services.values()]) {
    const specHash = runsOnce(service.spec) ? service.specHash : onPresentNetwork(state, service, service);
    const cause = `the network was turned ${isMeshOn(state) ? "on" : "off"}`;
    if (specHash !== service.specHash) store(state, updateTo(state, { ...service, specHash }, now, { cause }), now);
  }
}

/** The hash of a template that is just like this one, but on the network as it is now. */
function onPresentNetwork(
  state: State,
  service: ServiceRecord,
  from: Pick<ServiceRecord, "spec" | "specHash">,
): string {
  const template = { ...state.templateOf(from), ...meshFieldsFor(from.spec, isMeshOn(state)) };
  if (same(template, state.templateOf(from))) return from.specHash;
  const running = hashInUse(state, from.spec.name, service.id, template);
  if (running) return running;
  const revision = service.revision + 1;
  const specHash = hash(canonical([service.id, revision, template]));
  const digest = state.templates.get(from.specHash)?.digest;
  state.putTemplate({ specHash, serviceId: service.id, revision, template, digest });
  return specHash;
}

interface NewRevision {
  cause: string;
  rolledBackFrom?: number;
  failure?: string | undefined;
}

function updateTo(
  state: State,
  { id, spec, specHash }: Pick<ServiceRecord, "id" | "spec" | "specHash">,
  now: number,
  revised: NewRevision | undefined,
  runNow = false,
): Update {
  const old = state.services.get(spec.name);
  const version = (old?.version ?? 0) + 1;
  const revision = (old?.revision ?? 0) + (revised ? 1 : 0);
  const service: ServiceRecord = {
    ...old,
    id,
    spec,
    specHash,
    revision,
    version,
    rulesVersion: old && sameRules(old.spec, spec) ? old.rulesVersion : version,
    gated: (!old || old.gated) && spec.dependsOn?.length ? true : undefined,
    renewsVolumes: old?.specHash === specHash ? old.renewsVolumes : undefined,
    createdAt: old?.createdAt ?? now,
    updatedAt: now,
  };
  return { service: isJob(spec) ? withRuns(state, old, service, now, runNow) : service, revised };
}

function store(state: State, { service, template, revised }: Update, now: number): void {
  const { spec, specHash, revision } = service;
  const { name } = spec;
  const old = state.services.get(name);
  const scaled =
    old?.spec.replicas === spec.replicas ? "was updated" : `was scaled from ${old?.spec.replicas} to ${spec.replicas}`;
  const what = !old ? "was created" : revised ? `is at revision ${revision}: ${revised.cause}` : scaled;
  state.journal.log({
    type: old ? "service.updated" : "service.created",
    service: name,
    message: `service ${name} ${what}`,
  });
  if (template) state.putTemplate(template);
  putServiceWithRuns(state, service);
  noteScratch(state, service);
  if (!revised) return;

  const { cause, rolledBackFrom, failure } = revised;
  state.putRevision({ service: name, revision, specHash, spec, cause, createdAt: now });
  trimHistory(state, name);
  if (!isJob(spec))
    state.putRollout(name, { revision, state: "updating", failures: 0, rolledBackFrom, failure, startedAt: now });
}

/** All of it is held in memory, so past a size the cluster's oldest revisions go, whosever they are. */
function trimHistory(state: State, name: string): void {
  for (const oldest of state.revisionsOf(name).slice(0, -LIMITS.revisions)) state.deleteRevision(oldest);
  const all = Array.from(state.read("revisions"), ([, revision]) => revision);
  let excess = all.reduce((sum, { spec }) => sum + sizeOf(spec), -LIMITS.allRevisionBytes);
  for (const revision of excess > 0 ? all.sort((a, b) => a.createdAt - b.createdAt) : []) {
    if (excess <= 0 || state.services.get(revision.service)?.revision === revision.revision) continue;
    state.deleteRevision(revision);
    excess -= sizeOf(revision.spec);
  }
}

export function removeService(state: State, name: string): void {
  state.putService(name, undefined);
  state.putRollout(name, undefined);
  state.putPlain("tallies", name, undefined);
  for (const revision of state.revisionsOf(name)) state.deleteRevision(revision);
  state.journal.log({ type: "service.removed", service: name, message: `service ${name} was removed` });
}

export function setOutcome(state: State, { spec, revision }: ServiceRecord, outcome: RevisionRecord["outcome"]): void {
  const record = state.revisionsOf(spec.name).find((one) => one.revision === revision);
  if (record) state.putRevision({ ...record, outcome });
}
