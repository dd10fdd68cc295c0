// Stores a change of a service, with the revision and the rollout that it may bring.

import { rolledBack } from "../../../schemas/spec/fields.ts";
import { isJob } from "../../../schemas/spec/modes.ts";
import { tagFor } from "../mesh/isolation.ts";
import { freeVirtualAddress } from "../mesh/virtual-addresses.ts";
import { same } from "../primitives/hash.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import type { State } from "../state/state.ts";
import { noteLastDomains } from "./domain-ports.ts";
import { trimRevisions } from "./history.ts";
import { chooseCanaries, type Gate, isBeforeFirstStart, releaseGate } from "./holds.ts";
import { putServiceWithRuns, withRuns } from "./jobs.ts";
import { noteScratch } from "./scratch.ts";
import { sameButForPolicy, sameRules } from "./specs.ts";

/**
 * Who makes a change. A release waits for the service's dependencies, and a direct update ends such a wait.
 * Upkeep, such as a restart or a secret's new version, leaves it as it is.
 */
export type Origin = "release" | "direct" | "upkeep";

export interface ServiceChange extends Pick<ServiceRecord, "id" | "spec" | "specHash" | "renewsVolumes" | "skipped"> {
  origin: Origin;
  /** Given if it makes a revision. */
  cause?: string | undefined;
  /** Its tasks run nothing new, so it needs no canaries. */
  isRestart?: boolean;
  isRollback?: boolean;
  /** What made Muster roll back by itself. */
  failure?: string | undefined;
  /** A job is to run now, whatever its schedule. */
  runNow?: boolean | undefined;
}

function gateOf(state: State, old: ServiceRecord | undefined, service: ServiceRecord, change: ServiceChange): Gate {
  if (!service.spec.dependsOn?.length || service.skipped) return {};
  if (!old || isBeforeFirstStart(old)) return { gated: true };
  if (change.cause !== undefined && change.origin === "release") return releaseGate(state, old, service);
  if (change.cause !== undefined && change.origin === "direct") return {};
  const isScaled = change.origin !== "release" && old.spec.replicas !== service.spec.replicas;
  return { gated: old.gated, keeps: old.keeps && isScaled ? { ...old.keeps, replicas: undefined } : old.keeps };
}

function changedRecord(state: State, old: ServiceRecord | undefined, change: ServiceChange, now: number) {
  const { id, spec, specHash, cause, isRollback, runNow = false } = change;
  const version = (old?.version ?? 0) + 1;
  const revision = (old?.revision ?? 0) + (cause === undefined ? 0 : 1);
  const sameTasks = old?.specHash === specHash ? old : undefined;
  const ungated: ServiceRecord = {
    ...old,
    id,
    spec,
    specHash,
    revision,
    version,
    rulesVersion: old && sameRules(old.spec, spec) ? old.rulesVersion : version,
    gated: undefined,
    keeps: undefined,
    renewsVolumes: change.renewsVolumes ?? sameTasks?.renewsVolumes,
    skipped: spec.schedule ? undefined : (change.skipped ?? sameTasks?.skipped),
    restoredAt: isRollback ? revision : old && sameButForPolicy(old.spec, spec) ? old.restoredAt : undefined,
    virtualAddress:
      spec.endpointMode === "vip" ? (old?.virtualAddress ?? freeVirtualAddress(state, spec.name)) : undefined,
    tag: tagFor(state, old, spec),
    createdAt: old?.createdAt ?? now,
    updatedAt: now,
  };
  const service = { ...ungated, ...gateOf(state, old, ungated, change) };
  return isJob(spec) ? withRuns(state, old, service, now, runNow) : service;
}

export function storeChange(state: State, change: ServiceChange, now: number): void {
  const { spec, specHash, cause, isRollback, failure } = change;
  const { name } = spec;
  const old = state.services.get(name);
  const service = changedRecord(state, old, change, now);
  const { revision } = service;
  // A restart must not be a way past canaries that are waiting.
  const skipsCanaries = isRollback || (change.isRestart && !state.rollouts.get(name)?.canaries);
  const canaries = old && cause !== undefined && !skipsCanaries ? chooseCanaries(state, old, service) : {};

  const scaled =
    old?.spec.replicas === spec.replicas ? "was updated" : `was scaled from ${old?.spec.replicas} to ${spec.replicas}`;
  const what = !old ? "was created" : cause === undefined ? scaled : `is at revision ${revision}: ${cause}`;
  const hold = canaries.canaries ? "; it goes no further than its canaries until it is promoted" : "";
  const message = `service ${name} ${what}${hold}`;
  state.journal.log({ type: old ? "service.updated" : "service.created", service: name, stack: spec.stack, message });
  putServiceWithRuns(state, service);
  noteScratch(state, service);
  if (cause === undefined) return;

  if (old) noteLastDomains(state, old);
  if (old && !same(old.spec.mounts, spec.mounts)) noteLastMounts(state, old);
  state.putRevision({ service: name, revision, specHash, spec, cause, actor: state.journal.actor, createdAt: now });
  if (!isJob(spec)) {
    const rolledBackFrom = isRollback ? old?.revision : undefined;
    const rollout = { revision, state: "updating", failures: 0, rolledBackFrom, failure, startedAt: now } as const;
    state.putRollout(name, { ...rollout, ...canaries });
  }
  trimRevisions(state, name);
}

/** A rollback that brings a mount back gives it the backup policy that it had last, and not one that was removed. */
function noteLastMounts(state: State, { spec }: ServiceRecord): void {
  for (const record of [...state.revisionsOf(spec.name)]) {
    const { mounts } = rolledBack(spec, record.spec);
    if (!same(mounts, record.spec.mounts)) state.putRevision({ ...record, spec: { ...record.spec, mounts } });
  }
}

export function removeService(state: State, name: string): void {
  state.journal.log({ type: "service.removed", service: name, message: `service ${name} was removed` });
  state.putService(name, undefined);
  state.putRollout(name, undefined);
  // Removing a service, deleting its volume and deploying it again is how people start afresh.
  for (const home of [...state.volumes.values()]) {
    if (home.usedBy === name) state.putVolume(home.name, { ...home, usedBy: undefined });
  }
  state.putPlain("tallies", name, undefined);
  for (const revision of state.revisionsOf(name)) state.deleteRevision(revision);
}
