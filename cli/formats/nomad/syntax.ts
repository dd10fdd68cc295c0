// Expressions, as HashiCorp's own parser sees them.
import type { TFExpressionSyntaxTree } from "@cdktn/hcl2json";
import { FILE_LIMITS } from "../reader/limits.ts";
import { FieldError, LimitExceeded, type Place } from "../reader/report.ts";

/** The library's types lack a template's loop, and its nodes for parentheses and an object's keys have no type. */
export type Syntax = TFExpressionSyntaxTree.ExpressionType | { type?: "" | "templateJoin"; children: Syntax[] };

export interface Expression {
  root: Syntax;
  /** What the tree's ranges refer to. */
  bytes: Buffer;
}

/** Inside a heredoc, which the outline doesn't look into. */
function checkNesting(text: string, place: Place): void {
  let depth = 0;
  for (const [token] of text.matchAll(/[([{]|[)\]}]|[!?-]{200}/g)) {
    depth = Math.max(0, depth + ("([{".includes(token) ? 1 : -1));
    const isTooDeep = depth > FILE_LIMITS.nesting * 4 || token.length > 1;
    if (isTooDeep && /[$%]\{/.test(text)) throw new LimitExceeded(place, "is nested too deeply");
  }
}

export async function parseExpression(text: string, place: Place): Promise<Expression> {
  checkNesting(text, place);
  // Starting its WebAssembly takes a quarter of a second, which only Nomad jobs should pay.
  const { getExpressionAst } = await import("@cdktn/hcl2json");
  const source = `${text}\n`;
  try {
    const root = await getExpressionAst("expression", source);
    if (root) return { root, bytes: Buffer.from(source) };
  } catch (error) {
    const [, line = 0, cause = "this isn't an expression"] =
      /expression:(\d+),[\d,-]+: ([^\n]*?\.)(?:[\s\]]|$)/.exec(String(error)) ?? [];
    // It counts lines from 0.
    const offset = Math.min(Number(line), text.split("\n").length - 1);
    throw new FieldError(
      { file: place.file, key: place.key, line: (place.line ?? 1) + offset },
      `broken HCL: ${cause}`,
    );
  }
  throw new FieldError(place, "broken HCL: this isn't an expression");
}
