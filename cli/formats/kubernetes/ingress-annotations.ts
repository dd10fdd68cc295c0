// What an Ingress asks of its controller. None of it is carried over, and some of it can't safely be dropped.
import type { Field } from "../reader/field.ts";

/** Controllers have no common names, so this goes by their words. Snippets, middlewares and plugins may hold anything. */
const GUARD =
  /auth(?!or(?!iz))|(?:white|black|allow|deny|block)-?list|source-range|cidr|snippet|middleware|plugins|policies|modsecurity|waf|app-protect|security-group|jwt|oidc|saml|client-(?:ca|cert)|tls\.options/i;
const OFF = /^(?:|false|off|none|0\.0\.0\.0\/0)$/i;
const PRIVATE = /internal|private|tailscale/i;

const WOULD_BE_OPEN = "its domains would be open to all";

/** Even left out, its paths could be reached through another Ingress's rule for `/`. So these are refused. */
export function readClass(field: Field): void {
  if (PRIVATE.test(field.text()))
    field.refuse(
      `${field.text()} seems to be private, and ${WOULD_BE_OPEN}: remove this to accept that, or the Ingress`,
    );
  field.note("has no effect: the cluster has one ingress");
}

/** Why the Ingress's rules would do the wrong thing without this annotation. */
function whyUnusable(name: string, value: string): string | undefined {
  if (name === "canary") return "requests aren't split by weight or header, so use the workload's update instead";
  const needsMore = name === "ssl-passthrough" || (name === "backend-protocol" && !/^(?:AUTO_)?HTTP$/i.test(value));
  return needsMore ? "the proxies speak only plain HTTP to tasks" : undefined;
}

function whyIgnored(key: string): string {
  if (/cert-?manager|tls-acme$/.test(key)) return 'the cluster orders certificates, as "muster ingress enable" says';
  if (/rewrite|strip/.test(key)) return "a task gets each path as it was asked for";
  return "the proxies take no annotations";
}

export interface Annotations {
  /** False if the Ingress is left out. */
  isUsable: boolean;
  /** NGINX then reads every path as a pattern, whatever its type. */
  hasPatterns: boolean;
}

export function readAnnotations(ingress: Field): Annotations {
  const found = { isUsable: true, hasPatterns: false };
  ingress
    .get("metadata")
    ?.get("annotations")
    ?.eachEntry((key, field) => {
      const name = key.replace(/^.*\//, "");
      const value = field.data === null ? "" : field.text().trim();
      const isOn = !OFF.test(value);
      if (name === "ingress.class" || (name === "scheme" && PRIVATE.test(value))) return readClass(field);
      if (isOn && GUARD.test(name))
        field.refuse(
          `may guard access, and without it ${WOULD_BE_OPEN}: remove it to accept that, or use traefik.* labels with a middleware in place of the Ingress`,
        );
      const why = isOn && whyUnusable(name, value);
      field.note(why ? `the Ingress is left out: ${why}` : `has no effect: ${whyIgnored(key)}`);
      found.isUsable &&= !why;
      found.hasPatterns ||= isOn && (name === "use-regex" || name === "rewrite-target");
    });
  return found;
}
