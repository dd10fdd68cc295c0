// The format is told from the content, since files come with any extension or none.
import type { Field } from "./reader/field.ts";

export type Format = "Compose" | "Nomad" | "Kubernetes" | "Muster";

/** HCL starts with a block's header, which YAML would read as mere text. */
export function isHcl(text: string): boolean {
  const filler = /\s+|(?:#|\/\/).*|\/\*[\s\S]*?\*\//y;
  let start = 0;
  while (filler.test(text)) start = filler.lastIndex;
  return /^(?:job\s+"|(?:[a-z][\w-]*|"job")(?:[ \t]+(?:"[^"\n]*"|[\w-]+))*\s*\{)/.test(
    text.slice(start, start + 1_000),
  );
}

export function formatOf(root: Field): Format {
  const has = (...names: string[]) => names.some((name) => root.get(name));
  if (root.isList) return root.items().some((item) => item.get("kind")) ? "Kubernetes" : "Muster";
  if (!root.isMap) root.refuse("isn't a Compose file, a Nomad job, a Kubernetes manifest or a Muster spec");
  if (has("apiVersion", "kind")) return "Kubernetes";
  if (has("Job", "job", "TaskGroups")) root.refuse("is a Nomad job as JSON, which isn't read: give the job's HCL file");
  if (has("services")) return root.need("services").isList ? "Muster" : "Compose";
  if (has("image", "command", "mode", "replicas")) return "Muster";
  if (root.entries().some(([name, field]) => !name.startsWith("x-") && (field.get("image") || field.get("build")))) {
    root.refuse('has its services at the top, as Compose\'s first format did: put them under "services:"');
  }
  return "Compose";
}
