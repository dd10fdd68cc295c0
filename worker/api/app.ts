import openApi from "../../dist/openapi-text.json";
import { VERSION } from "../../schemas/primitives/version.ts";
import { keyringOf } from "../keys/keyring.ts";
import { RequestError } from "../objects/index.ts";
import { diskProblem } from "./http/disk.ts";
import { errorResponse } from "./http/errors.ts";
import { router } from "./http/route.ts";
import { dashboardRoutes } from "./routes/dashboard.ts";
import { apiRoutes } from "./routes/index.ts";
import { installRoutes } from "./routes/install.ts";
import { registryRoutes } from "./routes/registry.ts";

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
  return c.json({ status: "ok", version: VERSION, keepsImages: c.env.IMAGES !== undefined });
});

for (const routes of [apiRoutes, registryRoutes, installRoutes, dashboardRoutes]) app.route("/", routes);

app.get("/openapi.json", (c) => c.body(openApi.text, 200, { "Content-Type": "application/json" }));

app.onError(errorResponse);
app.notFound((c) => {
  const message = `there is no route ${c.req.method} ${c.req.path.slice(0, 200)}: /openapi.json lists them`;
  return errorResponse(new RequestError("not_found", message), c);
});

// The router is compiled by its first use. Start-up has a second for that, where a request may have 10 ms.
app.router.match("GET", "/");
