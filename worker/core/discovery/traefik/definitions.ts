// What one service's labels define, with the defaults that Traefik's Docker and Swarm providers fill in.
import { BadLabel, type Options, readFlag, readOptions, type Value } from "./labels.ts";

export interface Definition {
  section: "http" | "tcp" | "udp" | "tls";
  /** `routers`, `services`, `middlewares` or `stores`. */
  kind: string;
  name: string;
  options: Options;
  /** Of a service: what is common to its servers, which are the tasks. */
  server?: Options;
}

export const groupOf = (value: Value | undefined): Options =>
  typeof value === "object" && !Array.isArray(value) ? value : {};

export const listOf = (value: Value | undefined) => (Array.isArray(value) ? value : []);

/** None unless `traefik.enable` is true. Throws `BadLabel`. */
export function definitionsOf(service: string, labels: Record<string, string>): Definition[] {
  const enable = Object.entries(labels).findLast(([key]) => key.toLowerCase() === "traefik.enable");
  if (enable && !readFlag(...enable)) return [];
  const { http, tcp, udp, tls } = readOptions(labels);
  if (!enable && (http || tcp || udp || tls)) throw new BadLabel("it has no label traefik.enable=true");
  if (!enable) return [];

  const name = service.replace(/[^a-z0-9]+/gi, "-").replace(/-$/, "");
  const isRouted = (section: Value | undefined) => Boolean(groupOf(section).routers ?? groupOf(section).services);
  const hasHttp = http !== undefined || !(isRouted(tcp) || isRouted(udp));
  return [
    ...(hasHttp ? routesOf("http", groupOf(http), name) : []),
    ...(isRouted(tcp) ? routesOf("tcp", groupOf(tcp), name) : []),
    ...(isRouted(udp) ? routesOf("udp", groupOf(udp), name) : []),
    ...listed("http", "middlewares", groupOf(http)),
    ...listed("tcp", "middlewares", groupOf(tcp)),
    ...listed("tls", "stores", groupOf(tls)),
  ];
}

function listed(section: Definition["section"], kind: string, given: Options): Definition[] {
  return Object.entries(groupOf(given[kind])).map(([name, options]) => {
    if (name.includes("@")) throw new BadLabel(`traefik.${section}.${kind}.${name} has an @ in its name`);
    return { section, kind, name, options: groupOf(options) };
  });
}

function routesOf(section: "http" | "tcp" | "udp", given: Options, defaultName: string): Definition[] {
  const byDefault = { [defaultName]: {} };
  const services = listed(section, "services", { services: byDefault, ...given }).map((service) => {
    const { server, ...loadBalancer } = groupOf(service.options.loadBalancer);
    return { ...service, options: { ...service.options, loadBalancer }, server: groupOf(server) };
  });
  const only = services.length === 1 ? services[0]?.name : undefined;
  const hasDefaultRouter = section === "http" && only !== undefined;
  const routers = listed(section, "routers", { routers: hasDefaultRouter ? byDefault : {}, ...given }).map((router) => {
    const key = `traefik.${section}.routers.${router.name}`;
    const service = router.options.service || only;
    if (service === undefined) throw new BadLabel(`${key}.service is needed, since there are several services`);
    if (section === "tcp" && !router.options.rule) throw new BadLabel(`${key}.rule is needed`);
    const options: Options = { ...router.options, service };
    if (section === "http") options.rule ||= `Host(\`${defaultName}\`)`;
    return { ...router, options };
  });
  return [...routers, ...services];
}
