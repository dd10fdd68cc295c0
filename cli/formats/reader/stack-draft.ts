// What a reader makes: services, with the secrets and configs that travel with them.

import { createHash } from "node:crypto";
import type { StackSpec } from "../../../schemas/api/stack.ts";
import { plainMessage } from "../../../schemas/primitives/bounds.ts";
import { formatBytes } from "../../../schemas/primitives/bytes.ts";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { LongName, Name } from "../../../schemas/primitives/text.ts";
import type { ValueKind } from "../../../schemas/spec/parts.ts";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import type { Build } from "./build.ts";
import { Draft } from "./draft.ts";
import type { Field } from "./field.ts";
import { LimitExceeded } from "./report.ts";

export interface ReadOptions {
  /** The stack's name. Default: what the file says, or what its format derives. */
  name?: string | undefined;
  envFiles?: string[] | undefined;
  profiles?: string[] | undefined;
  variables?: Record<string, string> | undefined;
  variableFiles?: string[] | undefined;
  /** The shell's variables. */
  environment: Record<string, string | undefined>;
  /** `--build` was given. */
  buildsAll?: boolean | undefined;
  /** Asks the cluster. Without it, files are read as for a first apply. */
  deployed?: ((stack: string) => Promise<Deployed>) | undefined;
}

/** What the cluster has already. */
export interface Deployed {
  services: ServiceSpec[];
  /** Those with a home, which outlast their stack. */
  volumes: string[];
}

/** A name for a file's content. The hash keeps `a/b` and `a-b` apart. */
export function nameForPath(prefix: string, path: string): string {
  if (/^[\w.-]{1,100}$/.test(path)) return `${prefix}_${path}`;
  const hash = createHash("sha256").update(path).digest("hex").slice(0, 6);
  return `${prefix}_${path
    .replace(/[^\w.-]+/g, "-")
    .replace(/^[.-]+/, "")
    .slice(-100)}-${hash}`;
}

export class StackDraft {
  readonly services: Draft[] = [];
  readonly builds: Build[] = [];
  /** From an earlier conversion, whose output is being read. */
  readonly notes: string[] = [];
  readonly #values = { secret: new Map<string, string>(), config: new Map<string, string>() };
  #valueLength = 0;

  constructor(
    readonly field: Field,
    readonly name: string,
  ) {
    const [issue] = Name.safeParse(name).error?.issues ?? [];
    if (issue) field.object(`the stack's name, "${name}", won't do (${plainMessage(issue)}): give another with --name`);
  }

  addService(field: Field, name: string): Draft {
    if (this.services.length >= LIMITS.servicesPerStack) {
      throw new LimitExceeded(field, `a stack has at most ${LIMITS.servicesPerStack} services: split the file`);
    }
    const twin = this.services.find((draft) => draft.name === name)?.field;
    if (twin) field.object(`${twin.file}:${twin.line} also makes a service named ${name}: rename one`);
    const draft = new Draft(field, name);
    this.services.push(draft);
    return draft;
  }

  addValue(field: Field, kind: ValueKind, name: string, content: Buffer): void {
    const [issue] = LongName.safeParse(name).error?.issues ?? [];
    if (issue) field.refuse(`"${name}" can't name a ${kind}: ${plainMessage(issue)}`);
    if (content.length > LIMITS.valueBytes) field.refuse(`a ${kind} holds at most ${formatBytes(LIMITS.valueBytes)}`);
    const data = content.toString("base64");
    const earlier = this.#values[kind].get(name);
    if (earlier === data) return;
    if (earlier !== undefined) field.refuse(`another ${kind} is named ${name} too: rename one`);
    this.#values[kind].set(name, data);
    this.#valueLength += data.length;
    if (this.#valueLength > LIMITS.stackBytes || this.#values[kind].size > LIMITS.values) {
      const bound = `${LIMITS.values} ${kind}s and ${formatBytes(LIMITS.stackBytes)} as base64`;
      throw new LimitExceeded(field, `a stack carries at most ${bound}: create some with "muster ${kind} create"`);
    }
  }

  finish(): StackSpec {
    this.#refuseCycles();
    const values = (kind: ValueKind) => [...this.#values[kind]].map(([name, data]) => ({ name, data }));
    const [secrets, configs] = [values("secret"), values("config")];
    const stack = {
      services: this.services.flatMap((draft) => draft.check() ?? []),
      ...(secrets.length > 0 && { secrets }),
      ...(configs.length > 0 && { configs }),
    };
    if (stack.services.flatMap(({ domains = [] }) => domains).length > LIMITS.domains)
      this.field.object(`a cluster has at most ${LIMITS.domains} domains: remove some`);
    if (Buffer.byteLength(JSON.stringify(stack)) > LIMITS.stackBytes)
      this.field.object(`a stack is at most ${formatBytes(LIMITS.stackBytes)} as JSON: split it`);
    return stack;
  }

  #refuseCycles(): void {
    const seen = new Set<Draft>();
    const follow = (draft: Draft, trail: string[]) => {
      if (seen.has(draft)) return;
      seen.add(draft);
      const { dependsOn } = draft.spec;
      for (const [index, dependency] of (Array.isArray(dependsOn) ? dependsOn : []).entries()) {
        const next = this.services.find(({ name }) => name === dependency?.service);
        if (!next) continue;
        if (!trail.includes(next.name)) follow(next, [...trail, next.name]);
        else {
          const cycle = [...trail.slice(trail.indexOf(next.name)), next.name].join(" → ");
          draft.originOf(["dependsOn", index]).object(`these wait for each other: ${cycle}. Remove one dependency`);
        }
      }
    };
    for (const draft of this.services) follow(draft, [draft.name]);
  }
}
