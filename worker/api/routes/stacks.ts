import * as z from "zod";
import { Stack, StackPlan, StackSpec } from "../../../schemas/api/stack.ts";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { Name } from "../../../schemas/primitives/text.ts";
import { forward } from "../http/forward.ts";
import { body, CLUSTER, Flag, InCluster, json, NO_CONTENT, Renew, route, router } from "../http/route.ts";
import { sealValue } from "../http/values.ts";

export const stackRoutes = router();

const params = InCluster.extend({ name: Name });

stackRoutes.openapi(
  route("read", {
    method: "get",
    path: `${CLUSTER}/stacks`,
    operationId: "listStacks",
    summary: "List stacks",
    request: { params: InCluster },
    responses: { 200: json(z.array(Stack)) },
  }),
  async (c) => c.json(await forward(c, "listStacks"), 200),
);

stackRoutes.openapi(
  route(
    "deploy",
    {
      method: "put",
      path: `${CLUSTER}/stacks/{name}`,
      operationId: "applyStack",
      summary: "Create or update a stack's services, secrets and configs, in one transaction",
      request: { params, query: z.strictObject({ prune: Flag, dryRun: Flag, ...Renew.shape }), body: body(StackSpec) },
      responses: { 200: json(StackPlan) },
    },
    LIMITS.stackBytes,
  ),
  async (c) => {
    const { services, digests, ...given } = c.req.valid("json");
    const sealing = (["secret", "config"] as const).flatMap((kind) =>
      (given[`${kind}s`] ?? []).map(({ name, data }) => sealValue(c.var.keyring, kind, name, data)),
    );
    const application = {
      name: c.req.valid("param").name,
      services,
      digests,
      values: await Promise.all(sealing),
      ...c.req.valid("query"),
    };
    return c.json(await forward(c, "applyStack", application), 200);
  },
);

stackRoutes.openapi(
  route("deploy", {
    method: "delete",
    path: `${CLUSTER}/stacks/{name}`,
    operationId: "removeStack",
    summary: "Remove a stack's services, and those of its secrets and configs that nothing else uses",
    request: { params },
    responses: NO_CONTENT,
  }),
  async (c) => {
    await forward(c, "removeStack", c.req.valid("param"));
    return c.body(null, 204);
  },
);
