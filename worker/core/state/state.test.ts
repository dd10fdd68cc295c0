import fc from "fast-check";
import { expect, it } from "vitest";
import { DEFAULT_SETTINGS } from "../../../schemas/api/cluster.ts";
import { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import { removeNode } from "../orchestrator/node-removal.ts";
import { reconcile } from "../orchestrator/reconcile.ts";
import { removeService } from "../services/revisions.ts";
import { saveService } from "../services/update.ts";
import { TABLES } from "./records.ts";
import { State } from "./state.ts";

const HOST = {
  features: ["runtime", "image", "network", "restart", "stopGraceMs", "mounts"],
  platform: { os: "linux", arch: "amd64" },
  capacity: { cpus: 1, memoryBytes: 1 },
  labels: {},
  runtimes: [{ name: "docker", healthy: true }],
};

const name = fc.constantFrom("a", "b");
const change = fc.oneof(
  name.map((name) => (state) => {
    const node = {
      id: name,
      name,
      status: "ready",
      availability: "active",
      labelOverrides: {},
      lapses: [],
      host: HOST,
    };
    state.putNode(node);
  }),
  name.map((name) => (state) => state.nodes.has(name) && removeNode(state, state.nodes.get(name), "was removed", 0)),
  name.map((name) => (state) => removeService(state, name)),
  fc.record({ name, replicas: fc.nat(3), image: fc.constantFrom("web:1", "web:2") }).map((spec) => (state) => {
    saveService(state, ServiceSpec.parse({ ...spec, mounts: [{ type: "bind", source: "/srv", target: "/srv" }] }), 0);
  }),
);

function run(state, changes) {
  for (const one of changes) {
    one(state);
    reconcile(state, 0);
  }
}

const contents = (state) => ({
  tables: TABLES.map((table) => Object.fromEntries(state.read(table))),
  usage: ["a", "b"].map((id) => state.usageOn(id)),
  pending: [...state.journal.rows].map(([table, rows]) => [table, Object.fromEntries(rows)]).sort(),
  events: [...state.journal.events],
});

it("a state that was rolled back is as it was, and goes on without a trace of what was undone", () => {
  const changes = fc.array(change, { maxLength: 8 });
  const property = fc.property(changes, changes, changes, (before, undone, after) => {
    const aState = () => new State({ id: "1", name: "test", createdAt: 0, settings: DEFAULT_SETTINGS, serial: 0 }, 0);
    const [state, untouched] = [aState(), aState()];
    for (const one of [state, untouched]) run(one, before);
    const savepoint = state.journal.savepoint();
    run(state, undone);
    state.rollBack(savepoint);
    expect(contents(state)).toEqual(contents(untouched));

    // Templates are kept by a count of their users, which must have been undone too.
    run(state, [...after, (one) => ["a", "b"].map((service) => removeService(one, service))]);
    run(state, [(one) => [...one.nodes.values()].map((node) => removeNode(one, node, "was removed", 0))]);
    expect([state.templates.size, state.slots.size, state.errors.size]).toEqual([0, 0, 0]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
