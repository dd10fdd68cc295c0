import { LIMITS } from "../../schemas/primitives/limits.ts";
import { largestSpec, largestStack, largestValue, randomName, report, times } from "./inputs.ts";
import { OLDER_KEY_HEADER, type Workerd } from "./processes.ts";
import { type Call, openSocket, send } from "./requests.ts";

/** Left free under a limit, for what the measured requests add. */
const SPARE = 20;

/** As many of the largest values as a cluster holds. Encrypted and in base64 twice over, each nearly doubles. */
const MOST_VALUES = Math.floor(LIMITS.allValueBytes / (1.8 * LIMITS.valueBytes));

export interface Agent {
  name: string;
  token: string;
  /** The body of its next sync. */
  sync(fields?: object): object;
}

/**
 * The clusters that the routes are called on, and a way to prepare them that isn't measured. `large` has the longest
 * lists, `stack` the largest stack, `spec` the largest spec with its revisions, and `values` the most to decrypt.
 */
export class Clusters {
  readonly #created: string[] = [];

  constructor(private readonly objects: Workerd) {}

  async call<T = { id: string }>(method: string, path: string, body?: unknown, rest?: Partial<Call>): Promise<T> {
    const { answer } = await send(this.objects, { method, path: `/v1/clusters${path}`, body, ...rest });
    return JSON.parse(answer.toString() || "null");
  }

  /** The socket closes with its cluster. */
  async holdOpen(path: string, protocols: string[]): Promise<void> {
    await openSocket(this.objects, { path: `/v1/clusters${path}`, protocols });
  }

  async create(name = randomName()): Promise<string> {
    await this.call("POST", "", { name, downAfter: "1h" });
    this.#created.push(name);
    return name;
  }

  /** Leaves out those that are gone already. */
  async removeCreated(): Promise<void> {
    for (const name of this.#created) await this.call("DELETE", `/${name}?force=true`).catch(() => {});
  }

  async join(cluster: string, name = randomName()): Promise<Agent> {
    const { token } = await this.call<{ token: string }>("POST", `/${cluster}/join`, { name, joinKey: randomName() });
    let sequence = 0;
    const sync = (fields = {}) => ({
      session: "s",
      bootId: "b",
      sequence: ++sequence,
      waitMs: 0,
      reportHash: "r",
      holds: {},
      ...fields,
    });
    await this.call("POST", `/${cluster}/sync`, sync({ report: report(0) }), { token });
    return { name, token, sync };
  }

  /** Returns the values' names. */
  async fillWithValues(cluster: string, { underOlderKey = false } = {}): Promise<string[]> {
    const names = times(MOST_VALUES, (index) => `value-${index}`);
    const headers: Call["headers"] = underOlderKey ? { [OLDER_KEY_HEADER]: "yes" } : {};
    for (const name of names) await this.call("POST", `/${cluster}/configs`, largestValue(name), { headers });
    return names;
  }

  async fill(nodes: number, tasks: number): Promise<void> {
    for (const name of ["large", "stack", "spec", "values"]) await this.create(name);
    await inBatches(LIMITS.clusters - SPARE, () => this.create());

    await inBatches(nodes - SPARE, (index) => this.join("large", `node-${index}`));
    const labels = (name: string) => ({
      "traefik.enable": "true",
      [`traefik.http.routers.${name}.rule`]: `Host(\`${name}.example\`)`,
      "prometheus.io/scrape": "true",
    });
    for (let stack = 1; stack < LIMITS.services / LIMITS.servicesPerStack; stack++) {
      const names = times(LIMITS.servicesPerStack, (index) => `service-${stack}-${index}`);
      const services = names.map((name) => ({ name, image: "web:1", labels: labels(name) }));
      await this.call("PUT", `/large/stacks/stack-${stack}`, { services });
    }
    await this.call("POST", "/large/services", { name: "web", image: "web:1", replicas: tasks });
    await inBatches(LIMITS.tokens, () => this.call("POST", "/large/tokens", { role: "read" }));
    await inBatches(LIMITS.values, (index) =>
      this.call("POST", `/large/${index % 2 ? "secrets" : "configs"}`, { name: `value-${index}`, data: "" }),
    );

    await this.call("PUT", "/stack/stacks/shop", largestStack());
    await this.call("POST", "/spec/services", largestSpec("web"));
    for (let left = LIMITS.revisions; left > 0; left--)
      await this.call("PUT", "/spec/services/web", largestSpec("web"));

    const configs = (await this.fillWithValues("values")).map((source) => ({ source, target: `/${source}` }));
    await this.call("POST", "/values/services", { name: "web", image: "web:1", mode: "global", configs });
  }
}

async function inBatches(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  await Promise.all(
    times(32, async () => {
      while (next < count) await work(next++);
    }),
  );
}
