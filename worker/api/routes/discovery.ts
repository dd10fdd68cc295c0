import * as z from "zod";
import { PrometheusQuery, TargetGroup, TraefikConfiguration, TraefikQuery } from "../../../schemas/api/discovery.ts";
import { forward } from "../http/forward.ts";
import { listed } from "../http/paging.ts";
import { CLUSTER, InCluster, json, route, router } from "../http/route.ts";

export const discoveryRoutes = router();

discoveryRoutes.openapi(
  route("read", {
    method: "get",
    path: `${CLUSTER}/discovery/traefik`,
    operationId: "discoverForTraefik",
    summary: "Give routes to running tasks, for Traefik's HTTP provider",
    request: { params: InCluster, query: TraefikQuery },
    responses: { 200: json(TraefikConfiguration) },
  }),
  async (c) => c.json(await forward(c, "discoverForTraefik", c.req.valid("query")), 200),
);

discoveryRoutes.openapi(
  route("read", {
    method: "get",
    path: `${CLUSTER}/discovery/prometheus`,
    operationId: "discoverForPrometheus",
    summary: "List running tasks, for Prometheus' HTTP discovery",
    request: { params: InCluster, query: PrometheusQuery },
    responses: { 200: json(z.array(TargetGroup)) },
  }),
  (c) =>
    listed(c, {}, async (page) => {
      const answer = await forward(c, "discoverForPrometheus", { ...c.req.valid("query"), ...page });
      return Array.isArray(answer) ? { items: answer } : answer;
    }),
);
