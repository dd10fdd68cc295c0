import type { PrometheusQuery, TraefikQuery } from "../../../schemas/api/discovery.ts";
import { prometheusTargets } from "../../core/discovery/prometheus.ts";
import { traefikConfiguration } from "../../core/discovery/traefik/configuration.ts";
import type { Context } from "./context.ts";

export const discoveryOperations = {
  discoverForTraefik: ({ state, now }: Context, { via }: TraefikQuery) => traefikConfiguration(state, now, via),

  // A service that has gone is an empty list, not an error: on an error Prometheus keeps its old targets.
  discoverForPrometheus: ({ state, now }: Context, query: PrometheusQuery) => prometheusTargets(state, now, query),
};
