// A manifest must mean the same as what an API server makes of it, in which every default is written out.
import { readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import { readWorkload } from "../../cli/formats/read.ts";
import { templateFor } from "../../schemas/spec/fields.ts";
import type { ServiceSpec } from "../../schemas/spec/service-spec.ts";
import type { ApiServer } from "./api-server.ts";
import { differences } from "./oracles.ts";

/** With Muster's own defaults filled in. The API server adds labels to a Job's pods, so those are left out. */
function meaningOf(spec: ServiceSpec) {
  const { replicas = 1, maxConcurrent = replicas, pullPolicy, schedule, constraints, update } = spec;
  const template = templateFor({ ...spec, containerLabels: {} }, { versionOf: (_kind, name) => name, isMeshOn: false });
  const http = template.healthcheck?.http;
  if (http) template.healthcheck.http = { ...http, path: http.path ?? "/" };
  const rollout = { parallelism: 1, order: "stop-first", ...update, deadline: update?.deadline ?? "600s" };
  return { ...template, replicas, maxConcurrent, pullPolicy, schedule, constraints, rollout };
}

async function meaningsOf(items: object[]) {
  const content = Buffer.from(JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  return (await readWorkload([{ path: "list", content }], { environment: {} })).services.map(meaningOf);
}

/** Differences in words. */
export async function againstDefaults(server: ApiServer, paths: string[]): Promise<string[]> {
  const objects = paths
    .flatMap((path) => parseAllDocuments(readFileSync(path, "utf8"), { version: "1.1" }))
    .flatMap((document) => document.toJS() ?? [])
    .flatMap((object) => object.items ?? object);
  const [ours, theirs] = [
    await meaningsOf(objects),
    await meaningsOf(await Promise.all(objects.map(server.withDefaults))),
  ];
  return ours.flatMap((one, index) => {
    const keys = Object.keys({ ...one, ...theirs[index] });
    return differences(
      `workload ${index + 1}`,
      Object.fromEntries(keys.map((key) => [key, [one[key], theirs[index][key]]])),
    );
  });
}
