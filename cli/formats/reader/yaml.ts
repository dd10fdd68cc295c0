// YAML and JSON as fields, with aliases and merges expanded.
import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Node,
  parseAllDocuments,
  type Scalar,
  visit,
  type YAMLError,
  type YAMLMap,
} from "yaml";
import { childKey, Field } from "./field.ts";
import { FILE_LIMITS } from "./limits.ts";
import { FieldError, LimitExceeded } from "./report.ts";
import type { Source } from "./source.ts";

const TOO_DEEP = `is nested more than ${FILE_LIMITS.nesting} levels deep`;
const KNOWN_TAG = /^(?:!|!reset|!override|tag:yaml\.org,2002:(?:str|int|float|bool|null|map|seq|merge))$/;

/** One field for each document that isn't empty. With broken syntax there are none, and the report has the line. */
export function readYaml(source: Source): Field[] {
  const { report, file } = source;
  const text = source.text.replace(/^[ \t]+$(?![\s\S])/m, "");
  checkBulk(source);
  if (text.trimStart().startsWith("```"))
    throw new FieldError({ file, line: 1 }, "starts with Markdown's ```: remove those lines");
  const lines = new LineCounter();
  const documents = parseAllDocuments(text, {
    lineCounter: lines,
    prettyErrors: false,
    uniqueKeys: false,
    logLevel: "silent",
  });
  // Whatever follows a document's first error is mostly its echo.
  const errors = documents.flatMap((document) => document.errors.slice(0, 1));
  for (const error of errors) {
    report.refuse({ file, line: lineOfError(error, text, lines) }, `broken YAML: ${error.message}`);
  }
  const expanded = errors.length > 0 ? [] : documents.map((document) => expand(document, source, lines));
  // Text that is copied from a web page has these, and they look like spaces.
  const pasted = /^ *\u00a0|^[ -]*[\w.-]+:\u00a0/m.exec(text);
  const pastedLine = pasted ? lines.linePos(pasted.index).line : 0;
  const isInText = (root: Field) => root.find(/\u00a0[\s\S]*\n/) !== undefined;
  if (pasted && !expanded.some(isInText)) {
    throw new FieldError({ file, line: pastedLine }, "has a no-break space (U+00A0) where YAML needs a plain one");
  }
  return expanded.filter((root) => root.data !== null);
}

/** An unclosed quote is noticed where the text runs out, but is mended where it opens. */
function lineOfError({ message, pos: [offset] }: YAMLError, text: string, lines: LineCounter): number {
  const quote = /^Missing closing (["'])quote/.exec(message)?.[1];
  return lines.linePos(quote ? Math.max(0, text.lastIndexOf(quote, offset - 1)) : offset).line;
}

/** The lexer is quick and doesn't recurse, so it goes first and spares the parser what is beyond the limits. */
function checkBulk({ file, text }: Source): void {
  let [tokens, depth, dashes, line] = [0, 0, 0, 1];
  for (const token of new Lexer().lex(text)) {
    if (token === "[" || token === "{") depth += 1;
    else if (token === "]" || token === "}") depth = Math.max(0, depth - 1);
    else if (token === "-" || token === "?") dashes += 1;
    else if (token.includes("\n")) [line, dashes] = [line + token.split("\n").length - 1, 0];
    if (depth + dashes > FILE_LIMITS.nesting) throw new LimitExceeded({ file, line }, TOO_DEEP);
    if (++tokens > FILE_LIMITS.values * 5) throw new LimitExceeded({ file }, "holds too many values: split it up");
  }
}

/** The makers' readers are written in Go, whose YAML still has `0440` as octal, and `1_000`. */
function scalarValue({ value, source = "", type, tag }: Scalar) {
  if (type === "PLAIN" && !tag) {
    if (/^0[0-7]+$/.test(source)) return Number.parseInt(source, 8);
    if (/^[1-9]\d*(?:_\d+)+$/.test(source)) return Number(source.replaceAll("_", ""));
  }
  return value === null || typeof value === "number" || typeof value === "boolean" ? value : source;
}

function anchorsOf(document: Document): Map<Alias, Node | undefined> {
  const named = new Map<string, Node>();
  const targets = new Map<Alias, Node | undefined>();
  visit(document, {
    Node(_key, node, path) {
      if (isAlias(node)) targets.set(node, named.get(node.source));
      else if (node.anchor) named.set(node.anchor, node);
      return path.length > FILE_LIMITS.nesting * 3 ? visit.SKIP : undefined;
    },
  });
  return targets;
}

function expand(document: Document, source: Source, lines: LineCounter): Field {
  const anchors = anchorsOf(document);
  const lineAt = (node: unknown) => lines.linePos((isNode(node) && node.range?.[0]) || 0).line;

  function build(node: unknown, key: string, line: number, depth: number): Field {
    const here = new Field(source, line, key, null);
    source.report.spend(here, isScalar(node) ? node.source?.length : 0);
    if (depth > FILE_LIMITS.nesting) throw new LimitExceeded(here, `${TOO_DEEP}, or an alias holds itself`);
    if (isAlias(node)) {
      if (!anchors.get(node)) here.object(`no anchor &${node.source} comes before this alias`);
      return build(anchors.get(node), key, line, depth + 1);
    }
    if (!isNode(node)) return here;
    if (node.tag && !KNOWN_TAG.test(node.tag))
      here.object(`the tag ${node.tag} isn't supported: remove it, or quote the value`);
    const label = node.tag;
    if (isMap(node)) return new Field(source, line, key, entries(node, key, depth), { label });
    if (isSeq(node)) {
      const items = node.items.map((item, index) => build(item, childKey(key, index), lineAt(item), depth + 1));
      return new Field(source, line, key, items, { label });
    }
    return isScalar(node) ? new Field(source, line, key, scalarValue(node), { label, written: node.source }) : here;
  }

  function entries(map: YAMLMap, key: string, depth: number): Map<string, Field> {
    const own = new Map<string, Field>();
    const merged = new Map<string, Field>();
    for (const pair of map.items) {
      const line = lineAt(pair.key);
      build(pair.key, key, line, depth + 1).attempt((name) => {
        if (typeof name.data === "object")
          name.refuse("a key must be text: quote {{ … }}, or render the template first");
        if (name.data === "<<" && isScalar(pair.key) && pair.key.type === "PLAIN") {
          for (const base of build(pair.value, key, line, depth + 1).oneOrMore()) {
            for (const [name, field] of base.entries()) if (!merged.has(name)) merged.set(name, field);
          }
          return;
        }
        const field = build(pair.value, childKey(key, name.text()), line, depth + 1);
        const earlier = own.get(name.text());
        if (earlier) field.refuse(`is given twice, here and on line ${earlier.line}: keep one`);
        own.set(name.text(), field);
      });
    }
    return new Map([...merged, ...own]);
  }

  return build(document.contents, "", lineAt(document.contents), 0);
}
