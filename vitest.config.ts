import { cloudflareTest } from "@cloudflare/vitest-pool-workers";
import { defineConfig } from "vitest/config";

// No test may reach an engine that it didn't start, or a login that it didn't make.
const env = { DOCKER_HOST: "unix:///nonexistent/docker.sock", XDG_CONFIG_HOME: "/nonexistent/config" };

const slow = { testTimeout: 120_000, hookTimeout: 120_000 };

/** For suites that start a server. */
const withServers = { env, ...slow, setupFiles: "test/support/fresh-connections.ts" };

/** The doorbell is only an optimisation, so every scenario that isn't about it must pass without it. */
const scenariosWith = (name: string, DOORBELLS: string) => ({
  test: {
    name,
    env: { ...env, DOORBELLS },
    ...slow,
    isolate: false,
    include: ["test/scenarios/*.test.ts"],
    exclude: ["test/scenarios/doorbell.test.ts"],
  },
});

export default defineConfig({
  test: {
    silent: "passed-only",
    // Most of these tests wait on other processes, so even two cores get through them sooner this way.
    maxWorkers: 3,
    projects: [
      {
        test: {
          name: "unit",
          env,
          testTimeout: 30_000,
          include: ["{schemas,worker/core,worker/cluster,client,agent,cli,dashboard}/**/*.test.ts"],
        },
      },
      {
        plugins: [
          cloudflareTest({
            wrangler: { configPath: "./wrangler.toml" },
            miniflare: {
              bindings: {
                MUSTER_ADMIN_TOKEN: "an-admin-token-for-tests-only",
                MUSTER_KEY: "the-current-key-for-tests-only-0123456789,the-previous-key-for-tests-only-0123456789",
              },
            },
          }),
        ],
        test: {
          name: "workerd",
          globalSetup: "scripts/embedded.mjs",
          testTimeout: 30_000,
          include: ["worker/{api,keys,objects}/**/*.test.ts"],
        },
      },
      { test: { name: "scenarios", env, ...slow, isolate: false, include: ["test/scenarios/*.test.ts"] } },
      { test: { name: "simulator", env, ...slow, include: ["test/simulator/**/*.test.ts"] } },
      scenariosWith("polling", "blocked"),
      scenariosWith("troubled", "troubled"),
      { test: { name: "formats", ...withServers, include: ["test/formats/**/*.test.ts"] } },
      { test: { name: "e2e", ...withServers, include: ["test/e2e/**/*.test.ts", "test/*.test.ts"] } },
      { test: { name: "browser", ...withServers, include: ["test/browser/**/*.test.ts"] } },
      { test: { name: "testbed", ...withServers, include: ["test/testbed/**/*.test.ts"] } },
    ],
  },
});
