// What wrangler.toml tells Cloudflare, for the local runtime. A test keeps the two equal.
export const COMPATIBILITY_DATE = "2026-04-26";

/** A unique key names the objects' folder and goes into their ids: changing one orphans every stored cluster. */
export const DURABLE_OBJECTS = {
  CLUSTER: { className: "ClusterObject", useSQLite: true, unsafeUniqueKey: "muster-clusters" },
  DIRECTORY: { className: "DirectoryObject", useSQLite: true, unsafeUniqueKey: "muster-directory" },
  SESSION: { className: "SessionObject", useSQLite: true, unsafeUniqueKey: "muster-sessions" },
};

/** It names the images' folder, and so may never change either. */
export const BUCKET = "muster-images";
