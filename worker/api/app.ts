import { VERSION } from "../../schemas/primitives/version.ts";
import { keyringOf } from "../keys/keyring.ts";
import { RequestError } from "../objects/index.ts";
import { diskProblem } from "./http/disk.ts";
import { errorResponse } from "./http/errors.ts";
import { router } from "./http/route.ts";
import { agentRoutes } from "./routes/agents.ts";
import { backupRoutes } from "./routes/backups.ts";
import { clusterRoutes } from "./routes/clusters.ts";
import { dashboardRoutes } from "./routes/dashboard.ts";
import { discoveryRoutes } from "./routes/discovery.ts";
import { installRoutes } from "./routes/install.ts";
import { logRoutes } from "./routes/logs.ts";
import { nodeRoutes } from "./routes/nodes.ts";
import { resolutionRoutes } from "./routes/resolutions.ts";
import { rolloutRoutes } from "./routes/rollouts.ts";
import { serviceRoutes } from "./routes/services.ts";
import { stackRoutes } from "./routes/stacks.ts";
import { statusRoutes } from "./routes/status.ts";
import { tokenRoutes } from "./routes/tokens.ts";
import { valueRoutes } from "./routes/values.ts";
import { volumeRoutes } from "./routes/volumes.ts";
import { webhookRoutes } from "./routes/webhooks.ts";

export const app = router();

// Clients measure ages against this. Cloudflare adds it by itself, but the local runtime doesn't.
app.use("/v1/*", async (c, next) => {
  await next();
  if (!c.res.webSocket) c.header("Date", new Date().toUTCString());
});

app.get("/healthz", async (c) => {
  await keyringOf(c.env);
  const problem = await diskProblem(c.env);
  if (problem) throw problem;
  return c.json({ status: "ok", version: VERSION });
});

for (const routes of [
  agentRoutes,
  clusterRoutes,
  backupRoutes,
  tokenRoutes,
  nodeRoutes,
  serviceRoutes,
  volumeRoutes,
  statusRoutes,
  discoveryRoutes,
  webhookRoutes,
  rolloutRoutes,
  valueRoutes,
  stackRoutes,
  logRoutes,
  resolutionRoutes,
  installRoutes,
  dashboardRoutes,
]) {
  app.route("/", routes);
}

app.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
app.get("/openapi.json", (c) => {
  const document = app.getOpenAPI31Document({ openapi: "3.1.0", info: { title: "Muster", version: VERSION } });
  // The generator leaves a regular expression's flag in its pattern, which then matches nothing.
  const mend = (key: string, value: unknown) =>
    key === "pattern" && typeof value === "string" ? value.replace(/\/u$/, "") : value;
  return c.body(JSON.stringify(document, mend), 200, { "Content-Type": "application/json" });
});

app.onError(errorResponse);
app.notFound((c) => {
  const message = `there is no route ${c.req.method} ${c.req.path.slice(0, 200)}: /openapi.json lists them`;
  return errorResponse(new RequestError("not_found", message), c);
});
