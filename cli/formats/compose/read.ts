// Compose files and Swarm stacks.

import type { Field, KeyHandlers } from "../reader/field.ts";
import { all, readElsewhere, refused } from "../reader/key-handlers.ts";
import { suggestion } from "../reader/nearest.ts";
import { type ReadOptions, StackDraft } from "../reader/stack-draft.ts";
import { findDataFolders } from "./data-folders.ts";
import { loadModel } from "./load.ts";
import { localBindsOf, VOLUME } from "./mounts.ts";
import { NETWORK, warnOfSeparation } from "./networks.ts";
import { type Project, readKeys } from "./project.ts";
import { readService } from "./service.ts";
import { findSharedImages } from "./shared-images.ts";
import { VALUE } from "./values.ts";

function enabledServices(model: Field, profiles: string[]): Map<string, Field> {
  const enabled = new Map<string, Field>();
  const known = new Set<string>();
  model.get("services")?.eachEntry((name, service) => {
    const own = service.get("profiles")?.texts() ?? [];
    for (const profile of own) known.add(profile);
    if (own.length === 0 || profiles.includes("*") || own.some((profile) => profiles.includes(profile)))
      enabled.set(name, service);
    else service.note(`is left out: enable it with --profile ${own[0]}`);
  });
  for (const profile of profiles.filter((profile) => profile !== "*" && !known.has(profile))) {
    model.note(`no service has the profile ${profile}: ${suggestion(profile, known, "it enables nothing")}`);
  }
  return enabled;
}

export async function readCompose(roots: [Field, ...Field[]], options: ReadOptions): Promise<StackDraft> {
  const { model, name, lookup } = loadModel(roots, options);
  const stack = new StackDraft(model.get("name") ?? model, name);
  const profiles = options.profiles?.length ? options.profiles : (lookup("COMPOSE_PROFILES")?.match(/[^\s,]+/g) ?? []);
  const services = enabledServices(model, profiles);
  const binds = [...services].flatMap(([key, service]) => localBindsOf(`${stack.name}_${key}`, service));
  const mustAsk = binds.length > 0 && !model.origin.report.refused;
  const deployed = (mustAsk && (await options.deployed?.(name))) || { services: [], volumes: [] };
  const project: Project = {
    model,
    stack,
    lookup,
    services,
    deployed,
    dataFolders: new Map(),
    buildsAll: options.buildsAll ?? false,
  };
  findDataFolders(project, binds);

  const declarations = (handlers: KeyHandlers) => (section: Field) =>
    section.eachEntry((_name, field) => readKeys(field, handlers));
  readKeys(model, {
    ...all("name version services include", readElsewhere),
    volumes: declarations(VOLUME),
    networks: declarations(NETWORK),
    secrets: declarations(VALUE),
    configs: declarations(VALUE),
    models: refused("run the model's server as a service"),
  });
  for (const [name, service] of project.services) {
    const draft = stack.addService(service, `${stack.name}_${name}`);
    service.attempt(() => readService({ ...project, name, service, draft }));
  }
  if (project.services.size === 0 && !model.origin.report.refused) {
    model.object("has no services to run: add some under services, or give the --profile that enables them");
  }
  findSharedImages(project);
  warnOfSeparation(project);
  return stack;
}
