// Workload files, run straight on an engine.
import { readWorkload } from "../../../cli/formats/read.ts";
import { templateFor } from "../../../schemas/spec/fields.ts";
import type { Rig } from "./engines.ts";
import { WEB } from "./testbed.ts";

const POD = `
apiVersion: v1
kind: ConfigMap
metadata: {name: site}
data: {only: this}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  terminationGracePeriodSeconds: 0
  securityContext: {runAsUser: 1234}
  containers:
  - {name: web, image: "${WEB}", command: [sleep, "600"], securityContext: {readOnlyRootFilesystem: true}, volumeMounts: MOUNTS}
  volumes:
  - {name: disk, emptyDir: {}}
  - {name: memory, emptyDir: {medium: Memory, sizeLimit: 8Mi}}
  - {name: site, configMap: {name: site}}
  - {name: claim, persistentVolumeClaim: {claimName: claim}}
`;

let count = 0;

/** Each config's content is "this". Anonymous volumes get names, as the agent gives them before it asks the runtime. */
export async function runFile(rig: Rig, text: string) {
  const { services } = await readWorkload([{ path: "file", content: Buffer.from(text) }], { environment: {} });
  const template = templateFor(services[0], { versionOf: (_kind, name) => name, isMeshOn: false });
  const mounts = template.mounts.map((mount) =>
    mount.type === "volume" ? { ...mount, source: mount.source ?? `anonymous${++count}` } : mount,
  );
  const files = template.configs?.map(({ target, mode }) => ({ target, mode, content: () => Buffer.from("this") }));
  return rig.run({ ...template, mounts, networks: undefined }, { files, slot: String(++count) });
}

/** A pod that isn't root, with a read-only root and the volumes disk, memory, site and claim. Its image has files at /www. */
export const runPod = (rig: Rig, ...mounts: string[]) => runFile(rig, POD.replace("MOUNTS", `[${mounts}]`));
