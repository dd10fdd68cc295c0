import { RE2JS } from "re2js";
import * as z from "zod";
import { LIMITS } from "../primitives/limits.ts";
import { LabelKey, text } from "../primitives/text.ts";
import { versionTest } from "./version-range.ts";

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

export const PATTERN_OPERATORS = ["regexp", "version", "semver"] as const;
type PatternOperator = (typeof PATTERN_OPERATORS)[number];
type Test = (actual: string) => boolean;

export type Constraint = { attribute: Attribute; value: string } & (
  | { operator: "==" | "!=" }
  | { operator: PatternOperator; test: Test }
);

export function parseAttribute(source: string): Attribute | undefined {
  const fact = FACTS.find((known) => known === source);
  if (fact) return { fact };
  const label = source.slice(LABEL_PREFIX.length);
  return source.startsWith(LABEL_PREFIX) && LabelKey.safeParse(label).success ? { label } : undefined;
}

/** RE2's syntax is Go's, and so Nomad's. It matches in time linear in the pattern's size and in the text's length. */
function regexpTest(pattern: string): Test | string {
  try {
    const compiled = RE2JS.compile(pattern);
    if (compiled.programSize() > LIMITS.patternSize)
      return "has a pattern that is too large: use smaller repeat counts";
    // `test` would keep megabytes of states for each pattern.
    return (actual) => compiled.matcher(actual).find();
  } catch (error) {
    return `must have a pattern in RE2's syntax (${(error as Error).message})`;
  }
}

function patternTest(operator: PatternOperator, value: string): Test | string {
  if (value.length > LIMITS.patternLength)
    return `must have at most ${LIMITS.patternLength} characters after ${operator}`;
  if (operator === "regexp") return regexpTest(value);
  return versionTest(value, operator) ?? `must have a range after ${operator}, such as >= 1.2, < 2`;
}

/** The constraint, or a sentence that says what is wrong with it. */
export function parseConstraint(source: string): Constraint | string {
  const found = /==|!=|\s(?:regexp|version|semver)\s/.exec(source);
  if (!found) return "must compare with == or !=, as in node.labels.zone==a, or with regexp, version or semver";
  const attribute = parseAttribute(source.slice(0, found.index).trim());
  if (!attribute) return `must start with ${LABEL_PREFIX}KEY or one of ${FACTS.join(", ")}`;
  const value = source.slice(found.index + found[0].length).trim();
  const operator = PATTERN_OPERATORS.find((word) => word === found[0].trim());
  if (value === "" || (!operator && value.startsWith("="))) return `must have a value after ${found[0].trim()}`;
  if (!operator) return { attribute, operator: found[0] === "==" ? "==" : "!=", value };
  const test = patternTest(operator, value);
  if (typeof test === "string") return test;
  return { attribute, operator, value, test: (actual) => actual.length <= LIMITS.patternLength && test(actual) };
}

export const ConstraintText = text(LIMITS.labelValueLength).superRefine((source, context) => {
  const parsed = parseConstraint(source);
  if (typeof parsed === "string") context.addIssue(parsed);
});

export const AttributeText = z
  .string()
  .refine((source) => parseAttribute(source) !== undefined, `must be a node attribute, such as ${LABEL_PREFIX}zone`);
