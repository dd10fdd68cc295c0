import type { Context } from "hono";
import * as z from "zod";
import { Export, ExportPart, Import, ImportCommit, Imported, MAX_EXPORT_PARTS } from "../../../schemas/api/backup.ts";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { Id } from "../../../schemas/primitives/text.ts";
import { directoryObject, RequestError } from "../../objects/index.ts";
import { despiteFullDisk } from "../http/disk.ts";
import type { Env } from "../http/env.ts";
import { unwrap } from "../http/errors.ts";
import { attempt, objectOf } from "../http/forward.ts";
import { body, CLUSTER, InCluster, json, NO_CONTENT, route, router } from "../http/route.ts";

/** JSON may spell a character with six. */
const PART_BODY_BYTES = 6 * LIMITS.exportPartLength + 1_024;

const OfTransfer = InCluster.extend({ id: Id });
const OfPart = OfTransfer.extend({ part: z.coerce.number<number>().int().min(0).lt(MAX_EXPORT_PARTS) });

type Request = Pick<Context<Env>, "var">;
const keyIdsOf = (c: Request) => c.var.keyring.keys.map(({ id }) => id);
const destinationOf = (c: Request) => ({ cluster: c.var.caller.cluster, keyIds: keyIdsOf(c) });

export const backupRoutes = router();

backupRoutes.openapi(
  route(
    "admin",
    {
      method: "post",
      path: `${CLUSTER}/exports`,
      operationId: "beginExport",
      summary: "Take a snapshot of the whole cluster, to be fetched in parts",
      request: { params: InCluster },
      responses: { 201: json(Export) },
    },
    { isRead: true },
  ),
  async (c) => {
    const begin = async (inMemory: boolean) =>
      unwrap<Export>(await objectOf(c).beginExport(c.var.caller, keyIdsOf(c), inMemory));
    return c.json(await despiteFullDisk(c, begin), 201);
  },
);

backupRoutes.openapi(
  route("admin", {
    method: "get",
    path: `${CLUSTER}/exports/{id}/parts/{part}`,
    operationId: "readExport",
    summary: "Fetch a part of an export",
    request: { params: OfPart },
    responses: { 200: json(ExportPart) },
  }),
  async (c) => {
    const { id, part } = c.req.valid("param");
    const read = async () => unwrap<string>(await objectOf(c).readExport(c.var.caller, id, part));
    return c.json({ text: await despiteFullDisk(c, read) }, 200);
  },
);

backupRoutes.openapi(
  route(
    "admin",
    {
      method: "delete",
      path: `${CLUSTER}/exports/{id}`,
      operationId: "endExport",
      summary: "Discard an export's parts",
      request: { params: OfTransfer },
      responses: NO_CONTENT,
    },
    { isRead: true },
  ),
  async (c) => {
    unwrap(await objectOf(c).endExport(c.var.caller, c.req.valid("param").id));
    return c.body(null, 204);
  },
);

backupRoutes.openapi(
  route("root", {
    method: "post",
    path: `${CLUSTER}/imports`,
    operationId: "beginImport",
    summary: "Begin to send an export, for a cluster that is absent or empty",
    request: { params: InCluster },
    responses: { 201: json(Import) },
  }),
  async (c) => c.json(unwrap<Import>(await objectOf(c).beginImport()), 201),
);

backupRoutes.openapi(
  route(
    "root",
    {
      method: "put",
      path: `${CLUSTER}/imports/{id}/parts/{part}`,
      operationId: "writeImport",
      summary: "Send a part of the file, which changes nothing yet",
      request: { params: OfPart, body: body(ExportPart) },
      responses: NO_CONTENT,
    },
    { maxBodyBytes: PART_BODY_BYTES },
  ),
  async (c) => {
    const { id, part } = c.req.valid("param");
    unwrap(await objectOf(c).writeImport(destinationOf(c), id, part, c.req.valid("json").text));
    return c.body(null, 204);
  },
);

backupRoutes.openapi(
  route(
    "root",
    {
      method: "post",
      path: `${CLUSTER}/imports/{id}/commit`,
      operationId: "commitImport",
      summary: "Check the file, and make it the cluster: all of it or none",
      request: { params: OfTransfer, body: body(ImportCommit) },
      responses: { 200: json(Imported) },
    },
    { staysInWorker: true },
  ),
  async (c) => {
    const { cluster, id } = c.req.valid("param");
    const directory = directoryObject(c.env);
    const wasListed = (await directory.list()).includes(cluster);
    if (!wasListed && !(await directory.add(cluster))) {
      throw new RequestError("limit_reached", `there may be at most ${LIMITS.clusters} clusters`);
    }
    const result = await objectOf(c).commitImport(destinationOf(c), id, c.req.valid("json").grace);
    if (!result.ok && !wasListed) {
      // Someone else may have made it meanwhile.
      const found = await attempt(c, cluster, "getCluster");
      if (!found.ok && found.code === "not_found") await directory.delete(cluster);
    }
    return c.json(unwrap<Imported>(result), 200);
  },
);

backupRoutes.openapi(
  route("root", {
    method: "delete",
    path: `${CLUSTER}/imports/{id}`,
    operationId: "endImport",
    summary: "Discard an import's parts, whether or not it was committed",
    request: { params: OfTransfer },
    responses: NO_CONTENT,
  }),
  async (c) => {
    unwrap(await objectOf(c).endImport(c.req.valid("param").id));
    return c.body(null, 204);
  },
);
