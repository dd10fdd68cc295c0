// Swarm's templates. Muster's placeholders are spelt the same, so only what they lack needs work.
import { isPlaceholder, PLACEHOLDER_NAMES } from "../../../schemas/spec/placeholders.ts";
import type { Field } from "../reader/field.ts";
import type { Context } from "./project.ts";

const ACTION = /\{\{(-\s)?([^{}]{1,400}?)(\s-)?\}\}/g;

export function swarmTemplate({ stack, draft }: Context, field: Field, text = field.text()): string {
  const labels = new Map(Object.entries({ "com.docker.stack.namespace": stack.name, ...draft.spec.labels }));
  const marked = text.replace(ACTION, (whole, before, inner: string, after) => {
    const action = inner.trim();
    const label = /^index\s+\.Service\.Labels\s+["`](.*)["`]$|^\.Service\.Labels\.(\w+)$/.exec(action);
    const trimmed = (value: string) => `${before ? "\0<" : ""}${value}${after ? "\0>" : ""}`;
    if (label) return trimmed(labels.get(label[1] ?? label[2] ?? "") ?? "");
    // Braces around anything else belong to the program's own templates.
    if (!/(?:^|[\s(])\.(?:Node|Service|Task)\./.test(action)) return whole;
    if (/^\.\S+$/.test(action) && isPlaceholder(action.slice(1))) return trimmed(`{{${action}}}`);
    return field.refuse(
      `${whole} isn't supported: use one of ${PLACEHOLDER_NAMES.map((name) => `.${name}`).join(", ")}`,
    );
  });
  const trimEnds = marked.split("\0<").map((part, index, parts) => (index < parts.length - 1 ? part.trimEnd() : part));
  return trimEnds.join("").replace(/\0>\s*/g, "");
}
