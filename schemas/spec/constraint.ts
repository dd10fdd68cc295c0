import * as z from "zod";
import { LIMITS } from "../primitives/limits.ts";
import { LabelKey, text } from "../primitives/text.ts";

const FACTS = [
  "node.id",
  "node.name",
  "node.hostname",
  "node.role",
  "node.datacenter",
  "node.platform.os",
  "node.platform.arch",
] as const;
const LABEL_PREFIX = "node.labels.";

export type Attribute = { fact: (typeof FACTS)[number] } | { label: string };

export interface Constraint {
  attribute: Attribute;
  equal: boolean;
  value: string;
}

export function parseAttribute(source: string): Attribute | undefined {
  const fact = FACTS.find((known) => known === source);
  if (fact) return { fact };
  const label = source.slice(LABEL_PREFIX.length);
  return source.startsWith(LABEL_PREFIX) && LabelKey.safeParse(label).success ? { label } : undefined;
}

/** The constraint, or a sentence that says what is wrong with it. */
export function parseConstraint(source: string): Constraint | string {
  const operator = /==|!=/.exec(source);
  if (!operator) return "must compare with == or !=, as in node.labels.zone==a";
  const attribute = parseAttribute(source.slice(0, operator.index).trim());
  if (!attribute) return `must start with ${LABEL_PREFIX}KEY or one of ${FACTS.join(", ")}`;
  const value = source.slice(operator.index + 2).trim();
  if (value === "" || value.startsWith("=")) return `must have a value after ${operator[0]}`;
  return { attribute, equal: operator[0] === "==", value };
}

export const ConstraintText = text(LIMITS.labelValueLength).superRefine((source, context) => {
  const parsed = parseConstraint(source);
  if (typeof parsed === "string") context.addIssue(parsed);
});

export const AttributeText = z
  .string()
  .refine((source) => parseAttribute(source) !== undefined, `must be a node attribute, such as ${LABEL_PREFIX}zone`);
