// Runs in the build, because it takes several times the CPU that the free plan gives a request.
import { VERSION } from "../../schemas/primitives/version.ts";
import { apiRoutes } from "./routes/index.ts";

/** The generator leaves a regular expression's flag in its pattern, which then matches nothing. */
const mendPattern = (key: string, value: unknown) =>
  key === "pattern" && typeof value === "string" ? value.replace(/\/u$/, "") : value;

/** The text of /openapi.json. */
export function openApiText(): string {
  apiRoutes.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
  const document = apiRoutes.getOpenAPI31Document({ openapi: "3.1.0", info: { title: "Muster", version: VERSION } });
  return JSON.stringify(document, mendPattern);
}
