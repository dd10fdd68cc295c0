import type { HostingVariables } from "../../schemas/primitives/hosting.ts";
import { COMPATIBILITY_DATE, DURABLE_OBJECTS } from "../server/worker-config.ts";

/** Cloudflare records the last tag that it applied, so entries are only ever added. A test keeps wrangler.toml equal. */
export const MIGRATIONS = [
  { tag: "v1", new_sqlite_classes: ["ClusterObject", "DirectoryObject"] },
  { tag: "v2", new_sqlite_classes: ["SessionObject"] },
];

export interface Settings {
  /** One that isn't given keeps the value that the Worker has. */
  variables?: HostingVariables;
  /** For images. Without one, the Worker has none. */
  bucket?: string | undefined;
}

/** wrangler.toml, for a Worker that is already built: an installed package has no source. */
export const wranglerConfig = (name: string, { variables = {}, bucket }: Settings = {}) => ({
  name,
  main: "worker.js",
  no_bundle: true,
  compatibility_date: COMPATIBILITY_DATE,
  workers_dev: true,
  preview_urls: false,
  keep_vars: true,
  send_metrics: false,
  observability: { enabled: true, logs: { enabled: true, invocation_logs: false } },
  ...(Object.values(variables).some(Boolean) && { vars: variables }),
  durable_objects: {
    bindings: Object.entries(DURABLE_OBJECTS).map(([name, { className }]) => ({ name, class_name: className })),
  },
  ...(bucket && { r2_buckets: [{ binding: "IMAGES", bucket_name: bucket }] }),
  migrations: MIGRATIONS,
});
