import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { eventually } from "../../support/muster.ts";
import type { Host } from "./host.ts";

export const LOGIN = { username: "ada", password: "open-sesame-hunter2" };

/** That login as `htpasswd -nbB` writes it. */
const HTPASSWD = "ada:$2y$05$tM1z4qBPvEKRkZBsPvxolOw1tfyhonWKN1J5nwttKmF8mkJnyqcrO";

/** An engine allows plain HTTP to loopback, so this listens there. */
export const PRIVATE_REGISTRY = "127.0.0.1:5443";

/** Serves the testbed's images on a host, but only with the password. Gives a way to stop it early. */
export async function startPrivateRegistry(host: Host, storage: string): Promise<() => Promise<void>> {
  const [config, path] = [`${host.folder}/private-registry.yml`, `${host.folder}/htpasswd`];
  writeFileSync(path, `${HTPASSWD}\n`);
  writeFileSync(
    config,
    JSON.stringify({
      version: "0.1",
      storage: { filesystem: { rootdirectory: storage } },
      http: { addr: PRIVATE_REGISTRY },
      auth: { htpasswd: { realm: "private", path } },
    }),
  );
  const [program, ...prefix] = host.prefix;
  const registry = spawn(program, [...prefix, "docker-registry", "serve", config], { stdio: "ignore" });
  const exited = once(registry, "exit");
  const stop = async () => {
    registry.kill();
    await exited;
  };
  onTestFinished(stop);
  await eventually(() => host.fetch(`http://${PRIVATE_REGISTRY}/`));
  return stop;
}
