import type { PrometheusQuery, TraefikQuery } from "../../../schemas/api/discovery.ts";
import type { PageQuery } from "../../../schemas/api/page.ts";
import { prometheusTargets } from "../../core/discovery/prometheus.ts";
import { traefikConfiguration } from "../../core/discovery/traefik/configuration.ts";
import type { Context } from "./context.ts";
import { pageOfSlots } from "./slot-paging.ts";

export const discoveryOperations = {
  discoverForTraefik: ({ state, now }: Context, { via }: TraefikQuery) => traefikConfiguration(state, now, via),

  // A service that has gone is an empty list, not an error: on an error Prometheus keeps its old targets.
  discoverForPrometheus({ state, now }: Context, query: PrometheusQuery & PageQuery) {
    const groups = pageOfSlots(state, query, (slot) => prometheusTargets(state, slot, now, query));
    // Before this list had pages, its output was an array.
    return query.limit === undefined ? groups.items : groups;
  },
};
