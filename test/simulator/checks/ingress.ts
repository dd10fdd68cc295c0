// Who is told of routes and keys, what the CA is asked, and what the proxies serve in the end.

import { isDeepStrictEqual } from "node:util";
import { PROXY_SERVICE } from "../../../schemas/primitives/proxy.ts";
import type { SealedAnswer } from "../../../worker/cluster/dispatcher/sync-answer.ts";
import { Store } from "../../../worker/cluster/storage/store.ts";
import { routesOf } from "../../../worker/core/ingress/routes.ts";
import type { State } from "../../../worker/core/state/state.ts";
import { assignmentsFor } from "../../../worker/core/sync/assignments.ts";
import type { World } from "../world/world.ts";
import { ensure } from "./violation.ts";

const HOUR_MS = 3_600_000;

/** Let's Encrypt locks a host out at this many failures of one account in an hour. */
const FAILURES_AN_HOUR = 5;

/** Returns a check of each answer to a sync, as it leaves the control plane. */
export function answerChecker() {
  const takers = new Map<string, string>();
  return (state: State, nodeId: string, { routes, certificates, orders }: SealedAnswer) => {
    const requests = orders?.requests ?? [];
    if (!routes && !certificates && requests.length === 0) return;
    const name = state.nodes.get(nodeId)?.name;
    const hasProxy = Object.values(assignmentsFor(state, nodeId).templates).some(({ ingressProxy }) => ingressProxy);
    ensure(hasProxy, "keys go only to proxies", () => `${name} has no proxy, and is sent routes or keys`);
    for (const { id, host } of requests) {
      const isOnly = state.certificates.get(host)?.order?.id === id && (takers.get(id) ?? nodeId) === nodeId;
      ensure(isOnly, "one order at a time", () => `${name} is asked for ${host}, and so is another`);
      takers.set(id, nodeId);
    }
  };
}

/** Returns a check of what the CA has been asked since the last. */
export function refusalChecker({ internet: { requests } }: World) {
  let checked = 0;
  return () => {
    for (const { at, host, account } of requests.slice(checked)) {
      const { length } = requests.filter(
        (one) => one.isRefused && one.host === host && one.account === account && one.at > at - HOUR_MS,
      );
      ensure(length < FAILURES_AN_HOUR, "the CA's limits are kept", () => `${host} was refused ${length} times`);
    }
    checked = requests.length;
  };
}

const liveHosts = ({ hosts }: World) => hosts.filter(({ agentSince }) => agentSince !== undefined);
const proxyHosts = (world: World) => liveHosts(world).filter(({ engine }) => engine.running(PROXY_SERVICE).length > 0);

/** From the engines. */
function serversOf(world: World, services: string[]): string[] {
  const isMeshOn = world.call("getCluster").settings.network === "wireguard";
  return liveHosts(world).flatMap(({ engine, address: hostAddress }) =>
    services
      .flatMap((name) => engine.running(name))
      .flatMap(({ address, hostPorts: [port] }) =>
        isMeshOn && address ? `http://${address}:80` : port ? `http://${hostAddress}:${port}` : [],
      ),
  );
}

/** Each proxy has the routes that storage gives, and those lead to the containers that really run. */
export function checkRoutes(world: World): void {
  const { database, clusterTime } = world.controlPlane;
  const proxies = proxyHosts(world);
  const stored = proxies.length > 0 ? new Store(database).load(clusterTime) : undefined;
  const fresh = stored && JSON.parse(routesOf(stored, clusterTime));
  const claims = [...world.acknowledged.specs.values()].flatMap(({ name, domains = [] }) =>
    domains.flatMap(({ host, path }) => (path ? [] : { host, name })),
  );
  for (const { name, proxy } of proxies) {
    ensure(isDeepStrictEqual(proxy.routes, fresh), "routes are right", () => `${name} has old routes`);
    for (const { host } of claims) {
      const services = claims.flatMap((claim) => (claim.host === host ? claim.name : []));
      const [has, real] = [proxy.serversOf(host), serversOf(world, services).sort()];
      ensure(isDeepStrictEqual(has, real), "routes are right", () => `${name} sends ${host} to ${has}, not ${real}`);
    }
  }
  const holder = liveHosts(world).find((host) => !proxies.includes(host) && host.proxy.files.size > 0);
  ensure(!holder, "keys go only to proxies", () => `${holder?.name} has no proxy, and keeps its files`);
}

/** A host that DNS and the CA allow a certificate, and a proxy that has no valid one for it. */
export function uncertified(world: World): string | undefined {
  const { internet, controlPlane, acknowledged } = world;
  const domains = [...acknowledged.specs.values()].flatMap((spec) => spec.domains ?? []);
  for (const { host, certificate } of domains) {
    if (!certificate && (internet.records.has(host) || internet.refusals.has(host))) continue;
    const lacking = proxyHosts(world).find(
      ({ proxy }) => (proxy.certificateFor(host)?.expiresAt ?? 0) <= controlPlane.wallTime,
    );
    if (lacking) return `${lacking.name} has no valid certificate for ${host}`;
  }
  return undefined;
}
