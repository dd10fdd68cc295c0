import { PROXY_SERVICE } from "../../../schemas/primitives/proxy.ts";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import { INGRESS_KEY, type IngressRecord } from "./ingress-records.ts";
import type { State } from "./state.ts";

/** Undefined while the ingress is off. */
export const ingressOf = (state: State): IngressRecord | undefined =>
  state.services.get(PROXY_SERVICE)?.spec.ingressProxy ? state.ingress.get(INGRESS_KEY) : undefined;

const hasTraefikLabel = (labels: object = {}) =>
  Object.keys(labels).some((key) => key.toLowerCase() === "traefik.enable");

/** Whether the proxies may send it requests. */
export const isRouted = (spec: ServiceSpec | undefined) =>
  Boolean(spec?.domains?.length) || hasTraefikLabel(spec?.labels) || hasTraefikLabel(spec?.containerLabels);
