// Works out an expression. What only a node can know, such as `${attr.cpu.arch}`, stays as that text, as in Nomad.
import type { Field } from "../reader/field.ts";
import { suggestion } from "../reader/nearest.ts";
import { readSideFile } from "../reader/source.ts";
import { FUNCTIONS, OPERATORS } from "./functions.ts";
import type { Expression, Syntax } from "./syntax.ts";
import { asBoolean, asList, asText, EvaluationError, fail, pairsOf, toField, type Value } from "./values.ts";

export interface Scope {
  /** `var.NAME` and `local.NAME`. */
  global(kind: "var" | "local", name: string): Value;
  /** The variables of loops and dynamic blocks. */
  bound: Map<string, Value>;
}

type Of<Type> = Extract<Syntax, { type: Type }>;

const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\" };

function unescaped(text: string, quoted: boolean): string {
  const pattern = quoted ? /\$\$\{|%%\{|\\(?:u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|.)/g : /\$\$\{|%%\{/g;
  return text.replace(pattern, (code) => {
    if (!code.startsWith("\\")) return code.slice(1);
    return code.length > 2
      ? String.fromCodePoint(Number.parseInt(code.slice(2), 16))
      : (ESCAPES[code.slice(1)] ?? code);
  });
}

function member(value: Value, key: Value): Value {
  const found = value instanceof Map ? value.get(asText(key)) : asList(value)[Number(asText(key))];
  return found === undefined ? fail(`there is no item ${asText(key)}`) : found;
}

export function evaluate({ root, bytes }: Expression, outer: Scope, at: Field): Value {
  const around = (from: number, to: number) => bytes.subarray(Math.max(0, from), to).toString();

  /** The tree holds text as it was written, so escapes and `~` are still to be applied. */
  function literal({ meta: { type, value }, range: { start, end } }: Of<"literalValue">, quoted: boolean): Value {
    if (type === "number") return Number(value);
    if (type !== "string") return type === "bool" ? value === "true" : null;
    let text = unescaped(value, quoted);
    if (around(start.byte - 2, start.byte) === "~}")
      text = quoted ? text.trimStart() : text.replace(/^[^\S\n]*\n?/, "");
    if (/^[$%]\{~$/.test(around(end.byte, end.byte + 3))) {
      const lastLine = quoted ? 0 : text.slice(0, -1).lastIndexOf("\n") + 1;
      text = text.slice(0, lastLine) + text.slice(lastLine).trimEnd();
    }
    return text;
  }

  const steps = (parts: { segment: string }[]) => parts.map(({ segment }) => segment.replace(/^"|"$/g, ""));

  function variable({ meta }: Of<"scopeTraversal">, scope: Scope): Value {
    const [first = "", ...path] = steps(meta.traversal);
    const bound = scope.bound.get(first);
    if (bound !== undefined) return path.reduce(member, bound);
    if (first === "var" || first === "local") return path.slice(1).reduce(member, scope.global(first, path[0] ?? ""));
    return `\${${[first, ...path].join(".")}}`;
  }

  function loop({ meta, children }: Of<"for">, scope: Scope, quoted: boolean): Value {
    const [collection, ...rest] = children;
    const isObject = meta.value.startsWith("{");
    const [key, item, condition] = isObject ? rest : [undefined, ...rest];
    if (meta.groupedValue) fail("grouping with ... isn't supported");
    const results = pairsOf(run(collection, scope, quoted)).flatMap(([index, value]): [string, Value][] => {
      const inner = { ...scope, bound: new Map([...scope.bound, [meta.keyVar, index], [meta.valVar, value]]) };
      if (condition && !asBoolean(run(condition, inner, quoted))) return [];
      return [[key ? asText(run(key, inner, quoted)) : "", run(item, inner, quoted)]];
    });
    return isObject ? new Map(results) : results.map(([, value]) => value);
  }

  function call(
    { meta: { name, expandedFinalArgument }, children }: Of<"function">,
    value: (node?: Syntax) => Value,
  ): Value {
    if (name === "try") {
      for (const child of children.slice(0, -1)) {
        try {
          return value(child);
        } catch (error) {
          if (!(error instanceof EvaluationError)) throw error;
        }
      }
      return value(children.at(-1));
    }
    const values = children.map(value);
    if (expandedFinalArgument) values.push(...asList(values.pop()).slice(0, 1_024));
    // A function can multiply its arguments, so their whole size counts.
    toField(values, at);
    if (name === "file") return readSideFile(at, asText(values[0])).text;
    const known = Object.hasOwn(FUNCTIONS, name) ? FUNCTIONS[name] : undefined;
    if (!known)
      at.refuse(
        `the function ${name} isn't supported: ${suggestion(name, Object.keys(FUNCTIONS), "give its result with --var")}`,
      );
    return known(values, at.origin.folder);
  }

  function run(node: Syntax | undefined, scope: Scope, quoted: boolean): Value {
    const value = (child?: Syntax) => run(child, scope, quoted);
    const joined = (parts: Value[]) => {
      const texts = parts.map(asText);
      at.origin.report.spend(
        at,
        texts.reduce((sum, text) => sum + text.length, 0),
      );
      return texts.join("");
    };
    at.origin.report.spend(at);
    const [first, second, third] = node?.children ?? [];
    switch (node?.type) {
      case "literalValue":
        return literal(node, quoted);
      case "template":
      case "templateWrap": {
        // The bodies of directives are templates too, and are quoted as their parent is.
        const isNested = around(node.range.start.byte - 1, node.range.start.byte) === "}";
        const inner = isNested
          ? quoted
          : node.meta.value.startsWith('"') || (quoted && !node.meta.value.startsWith("<<"));
        const parts = node.children.map((child) => run(child, scope, inner));
        return node.type === "templateWrap" ? (parts[0] ?? null) : joined(parts);
      }
      case "scopeTraversal":
        return variable(node, scope);
      case "relativeTraversal":
        return steps(node.meta.traversal).reduce(member, value(first));
      case "index":
        return member(value(first), value(second));
      case "tuple":
        return node.children.map(value);
      case "object": {
        const nameOf = (key?: Syntax) => {
          const [inner] = key?.children ?? [];
          if (inner) return asText(value(inner));
          const { range } = key as Of<"object">;
          return around(range.start.byte, range.end.byte);
        };
        return new Map(
          node.children.flatMap((item, index, all) => (index % 2 ? [[nameOf(all[index - 1]), value(item)]] : [])),
        );
      }
      case "conditional":
        return value(asBoolean(value(first)) ? second : third);
      case "unaryOp":
      case "binaryOp": {
        const operands: [Value, Value] = [value(first), second ? value(second) : null];
        if (operands.some((operand) => typeof operand === "string" && operand.includes("${")))
          fail("can't compute with a value that only a node knows");
        toField(operands, at);
        return (OPERATORS[node.meta.operator] ?? fail(`the operator ${node.meta.operator} isn't supported`))(
          ...operands,
        );
      }
      case "for":
        return loop(node, scope, quoted);
      case "function":
        return call(node, value);
      case "templateJoin":
        return joined(asList(value(first)));
      case "":
      case undefined:
        return first ? value(first) : fail("broken HCL: a value is missing");
      default:
        return fail("this kind of expression isn't supported: write a for expression, or the plain value");
    }
  }

  try {
    return run(root, outer, false);
  } catch (error) {
    if (error instanceof EvaluationError) at.refuse(error.message);
    throw error;
  }
}
