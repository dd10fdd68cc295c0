import type { HonoRequest } from "hono";
import { RequestError } from "../../objects/index.ts";

export const OPEN_SOCKET = { 101: { description: "The socket is open" } };

export function requireUpgrade(request: Pick<HonoRequest, "header">): void {
  if (request.header("upgrade")?.toLowerCase() === "websocket") return;
  throw new RequestError("invalid_request", "this route needs Upgrade: websocket, which a proxy may have removed");
}
