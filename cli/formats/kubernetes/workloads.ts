// The kinds that run pods.
import type { Draft } from "../reader/draft.ts";
import { textMap } from "../reader/engine-syntax.ts";
import type { Field, KeyHandlers } from "../reader/field.ts";
import { all, noted, readElsewhere, refused, unlessDefault } from "../reader/key-handlers.ts";
import { kindOf, type Manifests, nameOf, type Pod, seconds, section } from "./context.ts";
import { METADATA, readPod } from "./pod.ts";

const share = (field: Field) => (field.text().endsWith("%") ? field.text() : field.integer());
const isZero = (field: Field | undefined) => /^0%?$/.test(`${field?.data}`);

/** What the API server fills in. */
interface StrategyDefaults {
  maxSurge: string | number;
  maxUnavailable: string | number;
}

const DEPLOYMENT: StrategyDefaults = { maxSurge: "25%", maxUnavailable: "25%" };
const DAEMON_SET: StrategyDefaults = { maxSurge: 0, maxUnavailable: 1 };

function readStrategy(draft: Draft, spec: Field, key: string, defaults: StrategyDefaults): void {
  const field = spec.get(key) ?? spec.with(null);
  field.read({ type: readElsewhere, rollingUpdate: section(all("maxSurge maxUnavailable", readElsewhere)) });
  const type = field.get("type")?.oneOf("RollingUpdate", "Recreate", "OnDelete");
  const given = (name: keyof StrategyDefaults) => field.get("rollingUpdate")?.get(name);
  const amount = (name: keyof StrategyDefaults) => given(name) ?? field.with(defaults[name]);
  const [surge, unavailable] = [amount("maxSurge"), amount("maxUnavailable")];
  if (type === "OnDelete") field.note("has no effect: a change rolls out when it is applied");
  else if (type === "Recreate") draft.put(field, { update: { parallelism: 0, order: "stop-first" } });
  else if (!isZero(surge)) draft.put(surge, { update: { parallelism: share(surge), order: "start-first" } });
  else if (isZero(unavailable)) draft.put(field, { update: { order: "start-first" } });
  // A DaemonSet's defaults are Muster's own.
  else if (given("maxSurge") || given("maxUnavailable"))
    draft.put(unavailable, { update: { parallelism: share(unavailable), order: "stop-first" } });
}

const controllerHandlers = (draft: Draft): KeyHandlers => ({
  ...all("selector template", readElsewhere),
  minReadySeconds: draft.take((field) => ({ update: { monitor: seconds(field) } })),
  ...all("revisionHistoryLimit templateGeneration", noted("Muster keeps its own history")),
});

const deploymentHandlers = (draft: Draft): KeyHandlers => ({
  ...controllerHandlers(draft),
  replicas: draft.take((field) => ({ replicas: field.integer() })),
  progressDeadlineSeconds: draft.take((field) => ({ update: { deadline: `${Math.min(field.integer(), 86_400)}s` } })),
  paused: unlessDefault(refused("a change rolls out when it is applied, so remove it")),
});

const suspend = unlessDefault(refused("apply the job when it should run"));

function readJob(draft: Draft, spec: Field): void {
  const [completions, parallelism] = [spec.get("completions"), spec.get("parallelism")];
  const retries = spec.get("backoffLimit")?.integer() ?? 6;
  draft.put(spec, { mode: "job", restart: retries > 0 ? { maxAttempts: retries } : { condition: "none" } });
  // Without completions, as many run as parallelism says.
  draft.put(completions ?? spec, { replicas: (completions ?? parallelism)?.integer() });
  if (completions) draft.put(parallelism ?? completions, { maxConcurrent: parallelism?.integer() ?? 1 });
  spec.read({
    ...all("completions parallelism backoffLimit template selector manualSelector", readElsewhere),
    suspend,
    completionMode: unlessDefault(
      refused("tasks get no index from 0, so use a Muster file and {{.Task.Slot}}"),
      "NonIndexed",
    ),
    activeDeadlineSeconds: noted("a job runs for as long as it takes"),
    ttlSecondsAfterFinished: noted("a job stays until it is removed"),
    ...all(
      "podFailurePolicy successPolicy podReplacementPolicy backoffLimitPerIndex maxFailedIndexes managedBy",
      noted("every failure counts against backoffLimit"),
    ),
  });
}

function readCronJob(draft: Draft, spec: Field): Field {
  spec.read({
    jobTemplate: section({ metadata: section(METADATA), spec: readElsewhere }),
    schedule: draft.take((field) => {
      const [, timeZone, cron = ""] = /^(?:(?:CRON_)?TZ=(\S+)\s+)?(.*)$/s.exec(field.text()) ?? [];
      if (!/^(?:@[a-z]+|\S+(?:\s+\S+){4})$/.test(cron.trim()))
        field.refuse("must have five fields, or be @daily or its like");
      return { schedule: { cron, timeZone, allowOverlap: true } };
    }),
    timeZone: draft.take((field) => ({ schedule: { timeZone: field.text() } })),
    concurrencyPolicy: draft.take((field) => {
      const policy = field.oneOf("Allow", "Forbid", "Replace");
      if (policy === "Replace") field.note("a new run waits for the last, and doesn't stop it");
      return { schedule: { allowOverlap: policy === "Allow" } };
    }),
    suspend,
    ...all(
      "startingDeadlineSeconds successfulJobsHistoryLimit failedJobsHistoryLimit",
      noted("Muster keeps its own history, and catches up once"),
    ),
  });
  spec.need("schedule");
  const job = spec.need("jobTemplate").need("spec");
  readJob(draft, job);
  return job.need("template");
}

const withTemplate = (read: (draft: Draft, spec: Field) => void) => (draft: Draft, spec: Field) => {
  read(draft, spec);
  return spec.need("template");
};

const replicated = withTemplate((draft, spec) =>
  spec.read({ ...deploymentHandlers(draft), strategy: noted("only a Deployment has one") }),
);

/** Each reads its own part of the spec, and returns the pod's template. */
export const WORKLOADS = new Map<string, (draft: Draft, spec: Field, object: Field) => Field>([
  [
    "Deployment",
    withTemplate((draft, spec) => {
      spec.read({ ...deploymentHandlers(draft), strategy: readElsewhere });
      spec.attempt(() => readStrategy(draft, spec, "strategy", DEPLOYMENT));
    }),
  ],
  ["ReplicaSet", replicated],
  ["ReplicationController", replicated],
  [
    "DaemonSet",
    withTemplate((draft, spec) => {
      draft.put(spec, { mode: "global" });
      spec.read({ ...controllerHandlers(draft), updateStrategy: readElsewhere });
      spec.attempt(() => readStrategy(draft, spec, "updateStrategy", DAEMON_SET));
    }),
  ],
  ["Job", withTemplate(readJob)],
  ["CronJob", readCronJob],
  ["Pod", (_draft, _spec, object) => object],
]);

export function readWorkload(manifests: Manifests, workload: Field): Omit<Pod, "container"> | undefined {
  const draft = manifests.stack.addService(workload.need("metadata").need("name"), nameOf(workload));
  workload.read(all("apiVersion kind metadata spec status", readElsewhere));
  workload
    .get("metadata")
    ?.get("labels")
    ?.attempt(draft.take((labels) => ({ labels: textMap(labels) })));
  const template = WORKLOADS.get(kindOf(workload))?.(draft, workload.need("spec"), workload);
  if (!template) return undefined;
  if (template !== workload) template.read({ metadata: section(METADATA), spec: readElsewhere });
  const pod = { ...manifests, draft, workload, metadata: template.get("metadata"), spec: template.need("spec") };
  pod.spec.attempt(() => readPod(pod));
  draft.dropMisplaced();
  return pod;
}
