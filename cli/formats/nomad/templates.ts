// A `template` of plain text and `{{ env }}` becomes a config, or variables.
import { posix } from "node:path";
import { escapePlaceholders, expand, placeholdersIn } from "../../../schemas/spec/placeholders.ts";
import type { Field } from "../reader/field.ts";
import { all, noted, readElsewhere, refused } from "../reader/key-handlers.ts";
import { nameForPath } from "../reader/stack-draft.ts";
import { octal } from "../reader/units.ts";
import { fixed, runtimeValue } from "./runtime.ts";
import type { TaskContext } from "./task-context.ts";

export interface TaskFile {
  /** From the task's folder, as in `local/app.conf`. */
  path: string;
  field: Field;
  mountAt(target: string): void;
}

const QUOTED = '("(?:[^"\\\\]|\\\\["\\\\nt])*"|`[^`]*`)';
const FORMS = [
  `^env\\s+${QUOTED}$`,
  `^or\\s+\\(\\s*env\\s+${QUOTED}\\s*\\)\\s+${QUOTED}$`,
  `^envOrDefault\\s+${QUOTED}\\s+${QUOTED}$`,
];
const unquoted = (text: string) =>
  text.startsWith("`")
    ? text.slice(1, -1)
    : text.slice(1, -1).replace(/\\(.)/g, (_, code) => ({ n: "\n", t: "\t" })[code as string] ?? code);

const OWNERS: [RegExp, string][] = [
  [/\b(nomad[A-Z]\w*)/, "Nomad's API"],
  [/(?:^|[\s(])(secrets?|pkiCert)\s/, "Vault"],
  [
    /(?:^|[\s(])(services?|key|keyOrDefault|keyExists|ls|safeLs|tree|safeTree|nodes?|connect|datacenters)(?:\s|$)/,
    "Consul",
  ],
];

function refuseAction(data: Field, action: string): never {
  for (const [pattern, owner] of OWNERS) {
    const call = pattern.exec(action)?.[1];
    if (call)
      data.refuse(`calls ${call}, which needs ${owner}: write the value, or give it as a Muster secret or config`);
  }
  return data.refuse(
    `{{ ${action.slice(0, 60)} }} isn't supported: a template may hold plain text and {{ env "NAME" }}`,
  );
}

/** Text with Muster's placeholders. */
function render(context: TaskContext, template: Field, data: Field): string {
  const left = template.get("left_delimiter")?.text() || "{{";
  const right = template.get("right_delimiter")?.text() || "}}";
  const text = data.text();
  let result = "";
  let [index, trimsNext] = [0, false];
  for (;;) {
    const start = text.indexOf(left, index);
    const end = start < 0 ? -1 : text.indexOf(right, start + left.length);
    if (start >= 0 && end < 0) data.refuse(`a ${left} isn't closed`);
    const inner = start < 0 ? "" : text.slice(start + left.length, end);
    const plain = text.slice(index, start < 0 ? undefined : start);
    const trimmed = trimsNext ? plain.trimStart() : plain;
    result += escapePlaceholders(/^-\s/.test(inner) ? trimmed.trimEnd() : trimmed);
    if (start < 0) return result;

    const action = inner.replace(/^-\s|\s-$/g, "").trim();
    const [, name, otherwise] = FORMS.map((form) => new RegExp(form).exec(action)).find(Boolean) ?? [];
    if (name)
      result +=
        runtimeValue(context, data, unquoted(name)) || (otherwise ? escapePlaceholders(unquoted(otherwise)) : "");
    else if (new RegExp(`^${QUOTED}$`).test(action)) result += unquoted(action).replaceAll("{{", '{{"{{"}}');
    else if (!/^\/\*[\s\S]*\*\/$/.test(action)) refuseAction(data, action);
    [index, trimsNext] = [end + right.length, /\s-$/.test(inner)];
  }
}

function setVariables({ draft }: TaskContext, data: Field, text: string): void {
  for (const [index, line] of text
    .split("\n")
    .map((line) => line.trim())
    .entries()) {
    if (line === "" || line.startsWith("#")) continue;
    const [, name = "", rest = ""] =
      /^(?:export\s+)?([\w./-]+)\s*=\s*(.*)$/.exec(line) ?? data.refuse(`its line ${index + 1} must be NAME=VALUE`);
    const [, double, single] =
      new RegExp(`^(?:${QUOTED.replace("|`[^`]*`", "")}|'([^']*)')\\s*(?:#.*)?$`).exec(rest) ?? [];
    const bare = rest.split("#")[0]?.trimEnd() ?? "";
    if (double === undefined && single === undefined && /["']/.test(bare))
      data.refuse(`its line ${index + 1} must quote the whole value, or none of it`);
    draft.put(data, { env: { [name]: double ? unquoted(double) : (single ?? bare) } });
  }
}

/** `/local/x`, `${NOMAD_TASK_DIR}/x` and `./local/x` are one place. */
export const taskPath = (path: string) => posix.normalize(path).replace(/^\/|^\.\.\/(?=alloc\b)|\/$/g, "");

export function readTemplate(context: TaskContext, template: Field): TaskFile | undefined {
  const { draft, stack } = context;
  template.read({
    ...all("data destination env perms uid gid left_delimiter right_delimiter", readElsewhere),
    source: refused('it is a file on the node, so write data = file("…") to send it from here'),
    ...all(
      "change_mode change_signal change_script splay wait once vault_grace error_on_missing_key",
      noted("new content rolls the service when it is applied"),
    ),
  });
  const data = template.get("data");
  if (!data)
    return template.entries().some(([key]) => ["data", "source"].includes(key))
      ? undefined
      : template.refuse("needs data");
  const text = render(context, template, data);
  if (template.get("env")?.boolean()) return void setVariables(context, data, text);
  if (context.isProcess) template.refuse("a host process gets no files: set env = true, or use the docker driver");

  const path = taskPath(fixed(context, template.need("destination")));
  const kind = path.startsWith("secrets/") ? "secret" : "config";
  const source = nameForPath(draft.name, path);
  const varies = placeholdersIn(text).length > 0;
  stack.addValue(template, kind, source, Buffer.from(varies ? text : expand(text, () => "")));
  const perms = template.get("perms");
  const use = {
    source,
    expand: varies || undefined,
    mode: perms && octal(perms),
    uid: template.get("uid")?.integer(),
    gid: template.get("gid")?.integer(),
  };
  return { path, field: template, mountAt: (target) => draft.put(template, { [`${kind}s`]: [{ ...use, target }] }) };
}
