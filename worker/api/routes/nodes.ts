import * as z from "zod";
import { Node, NodeUpdate } from "../../../schemas/api/node.ts";
import { PageQuery } from "../../../schemas/api/page.ts";
import { Task } from "../../../schemas/api/task.ts";
import { Name } from "../../../schemas/primitives/text.ts";
import { forward } from "../http/forward.ts";
import { listed } from "../http/paging.ts";
import { body, CLUSTER, Force, InCluster, json, NO_CONTENT, route, router } from "../http/route.ts";

export const nodeRoutes = router();

const NODE = `${CLUSTER}/nodes/{node}`;
const params = InCluster.extend({ node: Name.describe("Its name or id") });

nodeRoutes.openapi(
  route("read", {
    method: "get",
    path: `${CLUSTER}/nodes`,
    operationId: "listNodes",
    summary: "List nodes",
    request: { params: InCluster, query: PageQuery },
    responses: { 200: json(z.array(Node)) },
  }),
  (c) => listed(c, c.req.valid("query"), (page) => forward(c, "listNodes", page)),
);

nodeRoutes.openapi(
  route("read", {
    method: "get",
    path: NODE,
    operationId: "getNode",
    summary: "Show a node",
    request: { params },
    responses: { 200: json(Node) },
  }),
  async (c) => c.json(await forward(c, "getNode", c.req.valid("param")), 200),
);

nodeRoutes.openapi(
  route("read", {
    method: "get",
    path: `${NODE}/tasks`,
    operationId: "nodeTasks",
    summary: "List a node's tasks",
    request: { params },
    responses: { 200: json(z.array(Task)) },
  }),
  (c) => listed(c, {}, (page) => forward(c, "listTasks", { ...c.req.valid("param"), ...page })),
);

nodeRoutes.openapi(
  route("admin", {
    method: "patch",
    path: NODE,
    operationId: "updateNode",
    summary: "Change a node's availability or labels",
    request: { params, body: body(NodeUpdate) },
    responses: { 200: json(Node) },
  }),
  async (c) => c.json(await forward(c, "updateNode", { ...c.req.valid("param"), ...c.req.valid("json") }), 200),
);

nodeRoutes.openapi(
  route("admin", {
    method: "delete",
    path: NODE,
    operationId: "removeNode",
    summary: "Remove a node; with force, one that is live or holds a volume",
    request: { params, query: Force },
    responses: NO_CONTENT,
  }),
  async (c) => {
    await forward(c, "removeNode", { ...c.req.valid("param"), ...c.req.valid("query") });
    return c.body(null, 204);
  },
);
