// As much of Traefik's rule syntax as tells whose requests a router can take.

const MATCHER = /(\w+)\s*\((?:[\s,]|`[^`]*`|"(?:[^"\\]|\\.)*")*\)/g;
const INNERMOST_GROUP = /\(([^()]*)\)/g;

/** What is left of a matcher or a group: whether it holds only for hosts that it names. */
const [CONFINED, OPEN] = ["H", "X"];

const reduce = (terms: string) =>
  terms.split("||").every((branch) => branch.split("&&").includes(CONFINED)) ? CONFINED : OPEN;

/** False for ``Host(`a`) || Path(`/b`)``, which matches that path of every host. */
export function keepsToItsHosts(rule: string): boolean {
  let terms = rule.replace(MATCHER, (_, name: string) => (name.toLowerCase() === "host" ? CONFINED : OPEN));
  terms = terms.replace(/\s/g, "");
  for (let before = ""; terms !== before; ) {
    before = terms;
    terms = terms.replace(INNERMOST_GROUP, (_, group: string) => reduce(group));
  }
  return reduce(terms) === CONFINED;
}
