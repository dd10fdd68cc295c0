import { app } from "./api/app.ts";

export { ClusterObject } from "./objects/cluster-object.ts";
export { DirectoryObject } from "./objects/directory-object.ts";

export default { fetch: app.fetch };
