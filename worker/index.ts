import { app } from "./api/app.ts";
import { BaseClusterObject, type Relayed } from "./objects/cluster-object.ts";

export { DirectoryObject } from "./objects/directory-object.ts";
export { SessionObject } from "./objects/session-object.ts";

/** The routes call the objects, so only here can an object be given the routes. */
export class ClusterObject extends BaseClusterObject {
  async serve({ cluster, secrets, request: { url, ...init } }: Relayed): Promise<Response> {
    return app.fetch(new Request(url, init), { ...this.env, ...secrets, inObject: { cluster, object: this } });
  }
}

export default { fetch: app.fetch };
