import * as z from "zod";
import { Volume, VolumePin, VolumeRelease } from "../../../schemas/api/volume.ts";
import { LongName, Name } from "../../../schemas/primitives/text.ts";
import { forward } from "../http/forward.ts";
import { body, CLUSTER, InCluster, json, NO_CONTENT, route, router } from "../http/route.ts";

export const volumeRoutes = router();

volumeRoutes.openapi(
  route("read", {
    method: "get",
    path: `${CLUSTER}/volumes`,
    operationId: "listVolumes",
    summary: "List the homes of named volumes and binds, and orphaned anonymous volumes",
    request: {
      params: InCluster,
      query: z.object({ node: Name.optional().describe("Only those on the node of this name") }),
    },
    responses: { 200: json(z.array(Volume)) },
  }),
  async (c) => c.json(await forward(c, "listVolumes", c.req.valid("query")), 200),
);

volumeRoutes.openapi(
  route("admin", {
    method: "post",
    path: `${CLUSTER}/volumes`,
    operationId: "pinVolume",
    summary: "Give a home to a named volume or a bind that has none",
    request: { params: InCluster, body: body(VolumePin) },
    responses: NO_CONTENT,
  }),
  async (c) => {
    await forward(c, "pinVolume", c.req.valid("json"));
    return c.body(null, 204);
  },
);

volumeRoutes.openapi(
  route("admin", {
    method: "post",
    path: `${CLUSTER}/volumes/{name}/release`,
    operationId: "releaseVolume",
    summary: "End a volume's home. Its data is neither moved nor deleted",
    request: { params: InCluster.extend({ name: LongName }), body: body(VolumeRelease) },
    responses: NO_CONTENT,
  }),
  async (c) => {
    await forward(c, "releaseVolume", { ...c.req.valid("param"), ...c.req.valid("json") });
    return c.body(null, 204);
  },
);
