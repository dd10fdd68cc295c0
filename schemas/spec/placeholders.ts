// Values that differ by task, written as Swarm writes them: `{{.Node.Hostname}}`.

const FIXED = [
  "Node.ID",
  "Node.Hostname",
  "Node.Address",
  "Node.Platform.OS",
  "Node.Platform.Architecture",
  "Service.Name",
  "Task.ID",
  "Task.Name",
  "Task.Slot",
] as const;

export type Placeholder = (typeof FIXED)[number] | `Node.Labels.${string}` | `Port.${string}`;

/** Braces around anything else are plain text, since many programs take templates of their own. */
const PATTERN = /\{\{ *(?:"\{\{"|\.((?:Node|Service|Task|Port)\.[^\s{}]{1,300})) *\}\}/g;

export const PLACEHOLDER_NAMES = [...FIXED, "Node.Labels.KEY", "Port.NAME"];

export const isPlaceholder = (name: string): name is Placeholder =>
  FIXED.some((fixed) => fixed === name) || /^(?:Node\.Labels|Port)\../.test(name);

/** The names that the text uses, known or not. */
export const placeholdersIn = (text: string): string[] => [...text.matchAll(PATTERN)].flatMap(([, name]) => name ?? []);

export function expand(text: string, valueFor: (name: Placeholder) => string): string {
  return text.replace(PATTERN, (whole, name: string | undefined) => {
    if (name === undefined) return "{{";
    return isPlaceholder(name) ? valueFor(name) : whole;
  });
}

/** Text that `expand` gives back as it is. */
export const escapePlaceholders = (text: string) => text.replace(PATTERN, (whole) => `{{"{{"}}${whole.slice(2)}`);
