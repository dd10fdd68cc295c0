// `variable`, `variables` and `locals`, each worked out when it is first used.
import { Field } from "../reader/field.ts";
import { FILE_LIMITS } from "../reader/limits.ts";
import { suggestion } from "../reader/nearest.ts";
import { FieldError, LimitExceeded } from "../reader/report.ts";
import type { Source } from "../reader/source.ts";
import { evaluate, type Scope } from "./evaluate.ts";
import type { Attribute, Block } from "./outline.ts";
import type { Expression } from "./syntax.ts";
import { asBoolean, asNumber, asText, EvaluationError, fail, type Value } from "./values.ts";

/** A value from outside the job: plain text for a variable of a simple type, and otherwise an expression. */
export type Given = { text: string } | { expression: Expression; at: Field };

export const DECLARATIONS = ["variable", "variables", "locals"];

export const attributeOf = (block: Block, name: string) =>
  block.attributes.find((attribute) => attribute.name === name);

export function typeOf(variable: Block): string | undefined {
  const initial = attributeOf(variable, "default")?.expression ?? "";
  const implied = /^[[{]/.test(initial)
    ? "collection"
    : /^-?\d/.test(initial)
      ? "number"
      : /^(?:true|false)$/.test(initial)
        ? "bool"
        : undefined;
  return attributeOf(variable, "type")?.expression.replaceAll('"', "") ?? implied;
}

/** `variables { a = 1 }` is short for a `variable` block with a default. */
export function variablesIn(file: Block): Map<string, Block> {
  const expanded = file.blocks.flatMap((block): Block[] => {
    if (block.name !== "variables") return block.name === "variable" ? [block] : [];
    return block.attributes.map((one) => ({
      ...block,
      line: one.line,
      labels: [one.name],
      attributes: [{ ...one, name: "default" }],
    }));
  });
  return new Map(expanded.map((block) => [block.labels[0] ?? "", block]));
}

interface Definitions {
  source: Source;
  variables: Map<string, Block>;
  locals: Attribute[];
  given: Map<string, Given>;
  parsed(attribute: Attribute): Expression;
}

export function createScope({ source, variables, locals, given, parsed }: Definitions): Scope {
  const known = new Map<string, Value>();
  const underWay = new Set<string>();
  const scope: Scope = { global, bound: new Map() };
  const compute = (attribute: Attribute, key: string) =>
    evaluate(parsed(attribute), scope, new Field(source, attribute.line, key, null));

  function variable(name: string): Value {
    const block =
      variables.get(name) ?? fail(`there is no variable ${name}: ${suggestion(name, variables.keys(), "declare it")}`);
    const at = new Field(source, block.line, `variable.${name}`, null);
    const [outside, initial] = [given.get(name), attributeOf(block, "default")];
    const fromOutside = outside && ("text" in outside ? outside.text : evaluate(outside.expression, scope, outside.at));
    const value =
      fromOutside ?? (initial ? compute(initial, at.key) : at.refuse(`has no value: give --var ${name}=VALUE`));
    const type = typeOf(block);
    try {
      if (value === null) return value;
      return type === "number"
        ? asNumber(value)
        : type === "bool"
          ? asBoolean(value)
          : type === "string"
            ? asText(value)
            : value;
    } catch (error) {
      if (error instanceof EvaluationError) at.refuse(`must be of the type ${type}`);
      throw error;
    }
  }

  function local(name: string): Value {
    const names = locals.map((attribute) => attribute.name);
    return compute(
      locals[names.indexOf(name)] ?? fail(`there is no local ${name}: ${suggestion(name, names, "define it")}`),
      `locals.${name}`,
    );
  }

  function validate(name: string): void {
    for (const rule of variables.get(name)?.blocks ?? []) {
      const [condition, message] = [attributeOf(rule, "condition"), attributeOf(rule, "error_message")];
      const at = new Field(source, rule.line, `variable.${name}.validation`, null);
      try {
        if (condition && compute(condition, at.key) === false)
          at.object(message ? String(compute(message, at.key)) : "fails");
      } catch (error) {
        if (!(error instanceof FieldError) || error instanceof LimitExceeded) throw error;
        at.note(`isn't checked: ${error.message}`);
      }
    }
  }

  function global(kind: "var" | "local", name: string): Value {
    const id = `${kind}.${name}`;
    if (!known.has(id)) {
      if (underWay.has(id) || underWay.size > FILE_LIMITS.nesting)
        fail(`${id} is defined by itself, or through too many others`);
      underWay.add(id);
      try {
        known.set(id, kind === "var" ? variable(name) : local(name));
        if (kind === "var") validate(name);
      } finally {
        underWay.delete(id);
      }
    }
    return known.get(id) ?? null;
  }

  return scope;
}
