// Ranges such as ">= 1.2, < 2", with the meanings that Nomad's `version` and `semver` operators give them.

interface Version {
  numbers: bigint[];
  prerelease: string[];
}

export type VersionScheme = "version" | "semver";

const VERSION = /^v?(\d+(?:\.\d+)*)(?:(-|(?=[A-Za-z~]))([\dA-Za-z~-]+(?:\.[\dA-Za-z~-]+)*))?(?:\+[\dA-Za-z~.-]+)?$/;

function parseVersion(text: string, scheme: VersionScheme): Version | undefined {
  const [, numbers, dash, prerelease] = VERSION.exec(text) ?? [];
  if (!numbers || (scheme === "semver" && prerelease && !dash)) return undefined;
  return { numbers: numbers.split(".").map(BigInt), prerelease: prerelease?.split(".") ?? [] };
}

const order = <T>(a: T, b: T) => (a < b ? -1 : a > b ? 1 : 0);

function firstDifference<T>(a: T[], b: T[], compare: (a: T | undefined, b: T | undefined) => number): number {
  const longer = a.length > b.length ? a : b;
  return longer.map((_, index) => compare(a[index], b[index])).find(Boolean) ?? 0;
}

const compareNumbers = (a: bigint[], b: bigint[]) => firstDifference(a, b, (x = 0n, y = 0n) => order(x, y));

/** An absent part comes first, then numbers, then words. */
function compareParts(a = "", b = ""): number {
  const rank = (part: string) => (part === "" ? 0 : /^\d+$/.test(part) ? 1 : 2);
  return rank(a) - rank(b) || (rank(a) === 1 ? order(BigInt(a), BigInt(b)) : order(a, b));
}

const isRelease = ({ prerelease }: Version) => prerelease.length === 0;

const compare = (a: Version, b: Version) =>
  compareNumbers(a.numbers, b.numbers) ||
  order(isRelease(a), isRelease(b)) ||
  firstDifference(a.prerelease, b.prerelease, compareParts);

function meets(actual: Version, operator: string, bound: Version, scheme: VersionScheme): boolean {
  const sign = compare(actual, bound);
  if (operator === "=" || operator === "!=") return (sign === 0) === (operator === "=");
  // Under `version`, a prerelease is ordered only among those of the same release.
  const isOrdered = isRelease(actual) || (!isRelease(bound) && compareNumbers(actual.numbers, bound.numbers) === 0);
  if (scheme === "version" && !isOrdered) return false;
  if (operator !== "~>") return operator.includes(sign < 0 ? "<" : sign > 0 ? ">" : "=");
  const fixed = bound.numbers.slice(0, -1);
  const isInSeries = compareNumbers(actual.numbers.slice(0, fixed.length), fixed) === 0;
  return sign >= 0 && isInSeries && isRelease(actual) === isRelease(bound);
}

/** A test of a version's text, or undefined if the range is malformed. */
export function versionTest(range: string, scheme: VersionScheme): ((text: string) => boolean) | undefined {
  const terms: [string, Version][] = [];
  for (const term of range.split(",")) {
    const [, operator = "=", text = ""] = /^([<>!]=|[<>=]|~>)?\s*(.*)$/s.exec(term.trim()) ?? [];
    const bound = parseVersion(text, scheme);
    if (!bound || (operator === "~>" && scheme === "semver")) return undefined;
    terms.push([operator, bound]);
  }
  return (text) => {
    const actual = parseVersion(text, "version");
    return actual !== undefined && terms.every(([operator, bound]) => meets(actual, operator, bound, scheme));
  };
}
