/**
 * Text from users and nodes, made safe for a terminal: control characters, which could move the
 * cursor or forge a line, and direction overrides are spelled out.
 */
export function printable(value: string): string {
  return value.replace(/[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
