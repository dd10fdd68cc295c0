// Muster's own files: one spec, a list of them, or a whole stack as `convert` prints it.

import * as z from "zod";
import { StackSpec } from "../../schemas/api/stack.ts";
import { ValueWrite } from "../../schemas/api/value.ts";
import { plainMessage } from "../../schemas/primitives/bounds.ts";
import { Name } from "../../schemas/primitives/text.ts";
import type { ValueKind } from "../../schemas/spec/parts.ts";
import { ServiceSpec } from "../../schemas/spec/service-spec.ts";
import type { Field } from "./reader/field.ts";
import { readElsewhere } from "./reader/key-handlers.ts";
import { type ReadOptions, StackDraft } from "./reader/stack-draft.ts";

const $schema = z.string().optional();

const NativeFile = z
  .union([
    StackSpec.omit({ digests: true }).extend({
      $schema,
      name: Name.optional().describe("The stack's name. Default: its first service's"),
      notes: z.array(z.string()).optional().describe("Remarks from `muster convert`"),
    }),
    ServiceSpec.safeExtend({ $schema }),
    z.array(ServiceSpec),
  ])
  .meta({ title: "Muster workload file" });

/** What docs/muster.schema.json holds. */
export const nativeJsonSchema = () => NativeFile.toJSONSchema({ io: "input" });

const isStack = (root: Field) => root.get("services") !== undefined;

export function readNative(roots: [Field, ...Field[]], options: ReadOptions): StackDraft {
  const specs = roots.flatMap((root) => (root.get("services") ?? root).oneOrMore());
  const named = [...roots.filter(isStack), ...specs].find((field) => field.get("name"))?.get("name");
  const stack = new StackDraft(named ?? roots[0], options.name ?? named?.text() ?? "default");

  const values = (kind: ValueKind) => (list: Field) =>
    list.each((value) => {
      value.read({ name: readElsewhere, data: readElsewhere });
      const data = value.need("data");
      const [issue] = ValueWrite.shape.data.safeParse(data.text()).error?.issues ?? [];
      if (issue) data.refuse(plainMessage(issue));
      stack.addValue(value, kind, value.need("name").text(), Buffer.from(data.text(), "base64"));
    });

  for (const root of roots.filter(isStack)) {
    root.read({
      $schema: readElsewhere,
      name: readElsewhere,
      services: readElsewhere,
      secrets: values("secret"),
      configs: values("config"),
      notes: (notes) => notes.each((note) => stack.notes.push(note.text())),
    });
  }
  for (const spec of specs) {
    spec.attempt(() => {
      const name = spec.need("name");
      const draft = stack.addService(spec, name.text());
      draft.putNative(spec);
      draft.put(name, { name: name.text() });
    });
  }
  return stack;
}
