import type { ClusterUpdate } from "../../schemas/api/cluster.ts";
import type { ServiceSpecInput } from "../../schemas/spec/service-spec.ts";

/** Short enough that a node's whole story plays out while somebody watches. */
export const SETTINGS = { downAfter: "3s", pruneAfter: "6s" } satisfies ClusterUpdate;

/** Needs no engine and no network. */
export const EXAMPLE = { name: "hello", mode: "global", command: ["sleep", "31536000"] } satisfies ServiceSpecInput;
