// A stack whose images say how they fare: one tagged `bad` fails, and one tagged `slow` never ends.
import type { ServiceSpecInput } from "../../schemas/spec/service-spec.ts";
import { type Stage, soon } from "./stage.ts";

export const MARKUP = '<img src=x onerror="alert(1)">';

interface Version {
  tag: string;
  migration?: string;
  password?: string;
  db?: string;
  canary?: number;
  rollbackOnFailure?: boolean;
}

function servicesAt({ tag, migration = tag, db = "1", canary }: Version): ServiceSpecInput[] {
  const update = { monitor: "0s" };
  return [
    { name: "db", image: `db:${db}`, update, mounts: [{ type: "volume", source: "data", target: "/data" }] },
    { name: "migrate", image: `migrate:${migration}`, update, restart: { condition: "none" } },
    {
      name: "web",
      image: `web:${tag}`,
      replicas: 3,
      update: { ...update, canary },
      secrets: [{ source: "password" }],
      dependsOn: [{ service: "migrate", condition: "completed" }],
    },
    { name: "worker", image: `worker:${tag}`, update, dependsOn: [{ service: "web", condition: "healthy" }] },
  ];
}

/** Returns once its first release has succeeded. */
export async function aShop(stage: Stage) {
  const { api } = stage;
  await stage.fakeNode("a", {
    outcome(_, template) {
      const image = template?.image ?? "";
      if (image.endsWith(":bad")) return { state: "failed", exitCode: 3, reason: MARKUP };
      return image.startsWith("migrate") && !image.endsWith(":slow") ? { state: "completed", exitCode: 0 } : undefined;
    },
  });
  const reaches = (release: number, state: string) =>
    soon(async () => (await api.getStack("shop")).releases.at(-1)).toMatchObject({ release, state });
  const apply = (version: Version) =>
    api.applyStack(
      "shop",
      { services: servicesAt(version), secrets: [{ name: "password", data: btoa(version.password ?? "first") }] },
      { rollbackOnFailure: version.rollbackOnFailure },
    );
  await apply({ tag: "1" });
  await reaches(1, "succeeded");
  return { apply, reaches };
}
