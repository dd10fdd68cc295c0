import type { ImportCommit, Imported } from "../schemas/api/backup.ts";
import type { Changes, Cluster, ClusterCreate, ClusterUpdate } from "../schemas/api/cluster.ts";
import type { PrometheusQuery, TargetGroup, TraefikConfiguration, TraefikQuery } from "../schemas/api/discovery.ts";
import type { Event, EventQuery } from "../schemas/api/event.ts";
import type { Node, NodeUpdate } from "../schemas/api/node.ts";
import type { Page, PageQuery } from "../schemas/api/page.ts";
import type { ExplainRow, Revision, RollbackRequest, Service, ServicePlan } from "../schemas/api/service.ts";
import type { Stack, StackPlan, StackSpecInput } from "../schemas/api/stack.ts";
import type { Grid, Status } from "../schemas/api/status.ts";
import type { Task, TaskFilter } from "../schemas/api/task.ts";
import type { Identity, NewToken, Token, TokenCreate } from "../schemas/api/token.ts";
import type { ConfigWithData, Registry, RegistryLogin, Rekeyed, Value, ValueWrite } from "../schemas/api/value.ts";
import type { Volume, VolumeRelease } from "../schemas/api/volume.ts";
import type { NewWebhook, Webhook, WebhookCreate } from "../schemas/api/webhook.ts";
import type { LogPage, LogsOpen } from "../schemas/protocol/logs.ts";
import type { ValueKind } from "../schemas/spec/parts.ts";
import type { ServiceSpecInput } from "../schemas/spec/service-spec.ts";
import { download, type Pieces, upload } from "./backups.ts";
import { Http, type HttpOptions, type RequestOptions } from "./http.ts";

export interface ClientOptions extends HttpOptions {
  /** Default: `default`. */
  cluster?: string | undefined;
}

/** A tagged template that keeps each value to one segment of the path. */
function path(parts: TemplateStringsArray, ...values: string[]): string {
  const segments = values.map((value) => {
    // A URL drops these whatever their encoding, which would aim the request at the parent.
    if (/^\.{0,2}$/.test(value)) throw new Error(`"${value}" is not a name`);
    return encodeURIComponent(value);
  });
  return String.raw(parts, ...segments);
}

/** The API of one cluster, a method for each route. Nodes are named by name or id. */
export class MusterClient {
  readonly cluster: string;
  readonly #http: Http;

  constructor(options: ClientOptions) {
    this.cluster = options.cluster ?? "default";
    this.#http = new Http(options);
  }

  get url(): string {
    return this.#http.url;
  }

  identity(): Promise<Identity> {
    return this.#http.request("GET", "/v1/identity");
  }

  listClusters(): Promise<Cluster[]> {
    return this.#http.request("GET", "/v1/clusters");
  }

  createCluster(body: ClusterCreate): Promise<Cluster> {
    return this.#http.request("POST", "/v1/clusters", { body });
  }

  getCluster(): Promise<Cluster> {
    return this.#request("GET", "");
  }

  updateCluster(body: ClusterUpdate): Promise<Cluster> {
    return this.#request("PATCH", "", { body });
  }

  async removeCluster(query: { force?: boolean | undefined } = {}): Promise<void> {
    await this.#request("DELETE", "", { query });
  }

  /** Yields the text of one snapshot of the whole cluster, in pieces. Secrets stay encrypted. */
  exportCluster(): AsyncGenerator<string> {
    return download(this.#request.bind(this));
  }

  /** Makes an export's text this cluster, which must be absent or empty. A refusal changes nothing. */
  importCluster(pieces: Pieces, body: ImportCommit = {}): Promise<Imported> {
    return upload(this.#request.bind(this), pieces, body);
  }

  /** What is wrong, and counts of everything. */
  getStatus(): Promise<Status> {
    return this.#request("GET", "/status");
  }

  /** Nodes by services. */
  getGrid(): Promise<Grid> {
    return this.#request("GET", "/grid");
  }

  /** What Traefik's HTTP provider polls, with the problems in services' labels. */
  discoverForTraefik(query: Partial<TraefikQuery> = {}): Promise<TraefikConfiguration> {
    return this.#request("GET", "/discovery/traefik", { query });
  }

  discoverForPrometheus(query: Partial<PrometheusQuery> = {}): Promise<TargetGroup[]> {
    return this.#request("GET", "/discovery/prometheus", { query });
  }

  listWebhooks(): Promise<Webhook[]> {
    return this.#request("GET", "/webhooks");
  }

  createWebhook(body: WebhookCreate): Promise<NewWebhook> {
    return this.#request("POST", "/webhooks", { body });
  }

  /** Queues a test message. The webhook's `pending` and `lastError` then tell how it went. */
  async testWebhook(name: string): Promise<void> {
    await this.#request("POST", path`/webhooks/${name}/test`);
  }

  async removeWebhook(name: string): Promise<void> {
    await this.#request("DELETE", path`/webhooks/${name}`);
  }

  listTokens(): Promise<Token[]> {
    return this.#request("GET", "/tokens");
  }

  createToken(body: TokenCreate): Promise<NewToken> {
    return this.#request("POST", "/tokens", { body });
  }

  async removeToken(id: string): Promise<void> {
    await this.#request("DELETE", path`/tokens/${id}`);
  }

  listNodes(): Promise<Node[]> {
    return this.#request("GET", "/nodes");
  }

  getNode(node: string): Promise<Node> {
    return this.#request("GET", path`/nodes/${node}`);
  }

  updateNode(node: string, body: NodeUpdate): Promise<Node> {
    return this.#request("PATCH", path`/nodes/${node}`, { body });
  }

  async removeNode(node: string, query: { force?: boolean | undefined } = {}): Promise<void> {
    await this.#request("DELETE", path`/nodes/${node}`, { query });
  }

  nodeTasks(node: string): Promise<Task[]> {
    return this.#request("GET", path`/nodes/${node}/tasks`);
  }

  listServices(): Promise<Service[]> {
    return this.#request("GET", "/services");
  }

  getService(name: string): Promise<Service> {
    return this.#request("GET", path`/services/${name}`);
  }

  createService(body: ServiceSpecInput): Promise<Service> {
    return this.#request("POST", "/services", { body });
  }

  /** Replaces the whole spec. With `ifVersion`, fails with `stale_version` if someone else wrote first.
   * With `force`, tasks are replaced even if nothing changed, and the tag is resolved again. */
  updateService(
    body: ServiceSpecInput,
    query: { ifVersion?: number | undefined; force?: boolean | undefined } = {},
  ): Promise<Service> {
    return this.#request("PUT", path`/services/${body.name}`, { body, query });
  }

  scaleService(name: string, replicas: number): Promise<Service> {
    return this.#request("POST", path`/services/${name}/scale`, { body: { replicas } });
  }

  restartService(name: string): Promise<Service> {
    return this.#request("POST", path`/services/${name}/restart`);
  }

  /** What creating or updating the service would do. It changes nothing. */
  planService(body: ServiceSpecInput, query: { force?: boolean | undefined } = {}): Promise<ServicePlan> {
    return this.#request("POST", path`/services/${body.name}/plan`, { body, query });
  }

  /** Oldest first. */
  serviceHistory(name: string): Promise<Revision[]> {
    return this.#request("GET", path`/services/${name}/revisions`);
  }

  rollbackService(name: string, body: RollbackRequest = {}): Promise<Service> {
    return this.#request("POST", path`/services/${name}/rollback`, { body });
  }

  /** Lets a paused rollout go on. */
  resumeService(name: string): Promise<Service> {
    return this.#request("POST", path`/services/${name}/resume`);
  }

  rebalanceService(name: string): Promise<Service> {
    return this.#request("POST", path`/services/${name}/rebalance`);
  }

  /** Yields pages until it has caught up, or with `follow` until aborted. Nodes send only as fast as this is read. */
  async *logs(name: string, body: LogsOpen = {}, signal?: AbortSignal): AsyncGenerator<LogPage> {
    const { id } = await this.#request<{ id: string }>("POST", path`/services/${name}/logs`, { body, signal });
    try {
      for (let cursor = 0; ; ) {
        const page = await this.#request<LogPage>("GET", path`/logs/${id}`, { query: { cursor }, signal });
        yield page;
        if (page.caughtUp && !body.follow) return;
        cursor = page.cursor;
      }
    } finally {
      // A reader that vanishes is closed after a while anyway.
      await this.#request("DELETE", path`/logs/${id}`, { signal: AbortSignal.timeout(1_000) }).catch(() => {});
    }
  }

  listValues(kind: ValueKind): Promise<Value[]> {
    return this.#request("GET", `/${kind}s`);
  }

  /** Creates a secret or config, or gives it a new version, which rolls the services that use it. */
  saveValue(kind: ValueKind, body: ValueWrite): Promise<Value> {
    return this.#request("POST", `/${kind}s`, { body });
  }

  getConfig(name: string): Promise<ConfigWithData> {
    return this.#request("GET", path`/configs/${name}`);
  }

  async removeValue(kind: ValueKind, name: string): Promise<void> {
    await this.#request("DELETE", path`/${`${kind}s`}/${name}`);
  }

  listRegistries(): Promise<Registry[]> {
    return this.#request("GET", "/registries");
  }

  saveRegistry(body: RegistryLogin): Promise<Registry> {
    return this.#request("POST", "/registries", { body });
  }

  async removeRegistry(host: string): Promise<void> {
    await this.#request("DELETE", path`/registries/${host}`);
  }

  /** Encrypts everything anew under the first key in MUSTER_KEY, and says what still needs an older one. */
  rekey(): Promise<Rekeyed> {
    return this.#request("POST", "/rekey");
  }

  listStacks(): Promise<Stack[]> {
    return this.#request("GET", "/stacks");
  }

  /** All of it or none of it. Returns what was done, or with `dryRun` what would be. */
  applyStack(
    name: string,
    body: StackSpecInput,
    query: { prune?: boolean | undefined; dryRun?: boolean | undefined } = {},
  ): Promise<StackPlan> {
    return this.#request("PUT", path`/stacks/${name}`, { body, query });
  }

  /** Removes its services, and those of its secrets and configs that nothing else uses. */
  async removeStack(name: string): Promise<void> {
    await this.#request("DELETE", path`/stacks/${name}`);
  }

  async removeService(name: string): Promise<void> {
    await this.#request("DELETE", path`/services/${name}`);
  }

  serviceTasks(name: string): Promise<Task[]> {
    return this.#request("GET", path`/services/${name}/tasks`);
  }

  explainService(name: string): Promise<ExplainRow[]> {
    return this.#request("GET", path`/services/${name}/explain`);
  }

  listTasks(query: TaskFilter = {}): Promise<Task[]> {
    return this.#request("GET", "/tasks", { query });
  }

  pageOfNodes(query: PageQuery): Promise<Page<Node>> {
    return this.#page("/nodes", query);
  }

  pageOfServices(query: PageQuery): Promise<Page<Service>> {
    return this.#page("/services", query);
  }

  pageOfTasks(query: TaskFilter & PageQuery): Promise<Page<Task>> {
    return this.#page("/tasks", query);
  }

  listVolumes(): Promise<Volume[]> {
    return this.#request("GET", "/volumes");
  }

  async releaseVolume(name: string, body: VolumeRelease = {}): Promise<void> {
    await this.#request("POST", path`/volumes/${name}/release`, { body });
  }

  /** Oldest first. */
  listEvents(query: Partial<EventQuery> = {}): Promise<Event[]> {
    return this.#request("GET", "/events", { query });
  }

  /**
   * Yields at once, and then whenever a view may have changed. It waits on the server in between,
   * so reading inside the loop misses nothing and costs nothing while the cluster is quiet.
   * With `pulseMs`, it also yields `false` after each quiet spell of that length, as a sign of life.
   */
  async *changes(signal?: AbortSignal, { pulseMs }: { pulseMs?: number } = {}): AsyncGenerator<boolean> {
    const holdMs = pulseMs ?? 25_000;
    let cursor: string | undefined;
    for (;;) {
      const query = { cursor, wait: `${holdMs}ms` };
      const next = await this.#request<Changes>("GET", "/changes", { query, signal, holdMs });
      const changed = next.cursor !== cursor;
      if (changed || pulseMs !== undefined) yield changed;
      cursor = next.cursor;
    }
  }

  async #page<T>(route: string, query: RequestOptions["query"]): Promise<Page<T>> {
    let next: string | undefined;
    const onHeaders = (headers: Pick<Headers, "get">) => {
      const link = /<(\?[^>]*)>; rel="next"/.exec(headers.get("link") ?? "")?.[1];
      next = new URLSearchParams(link).get("after") ?? undefined;
    };
    return { items: await this.#request<T[]>("GET", route, { query, onHeaders }), next };
  }

  #request<T>(method: string, route: string, options?: RequestOptions): Promise<T> {
    return this.#http.request(method, path`/v1/clusters/${this.cluster}` + route, options);
  }
}
