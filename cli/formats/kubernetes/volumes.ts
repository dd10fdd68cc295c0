import { posix } from "node:path";
import type { ValueKind } from "../../../schemas/spec/parts.ts";
import type { Field, KeyHandlers } from "../reader/field.ts";
import { all, noted, readElsewhere, refused, unlessDefault } from "../reader/key-handlers.ts";
import { suggestion } from "../reader/nearest.ts";
import { itemsOf, type Mount, type Pod } from "./context.ts";
import { OPEN_TO_ALL, readEmptyDir } from "./empty-dir.ts";
import { expandReferences, type Variables } from "./environment.ts";
import { keysOf, valueName } from "./values.ts";

const DEFAULT_MODE = 0o644;

const KUBELET_PATHS = /^\/var\/log\/(?:pods|containers)|^\/var\/lib\/kubelet|^\/etc\/kubernetes/;

function hostPath({ draft }: Pod, { field, target, subPath, readOnly }: Mount, volume: Field): void {
  volume.read(all("path type", readElsewhere));
  const type =
    volume
      .get("type")
      ?.oneOf("", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice") ??
    "";
  if (type === "FileOrCreate") volume.note("the file isn't made for the task: it must be on the node");
  const source = posix.join(volume.need("path").text(), subPath);
  if (KUBELET_PATHS.test(source))
    volume.note("no kubelet fills this path: the task starts, but may find nothing in it");
  const propagation = field
    .get("mountPropagation")
    ?.pick({ None: undefined, HostToContainer: "rslave", Bidirectional: "rshared" });
  const create = type === "" || type === "DirectoryOrCreate" || undefined;
  draft.put(field, { mounts: [{ type: "bind", source, target, readOnly, create, propagation }] });
}

/** The files of a ConfigMap or Secret are all that their folder shows. With a subPath, a mount may be one file. */
function hideFolder({ draft }: Pod, { field, target, subPath }: Mount): void {
  const files = [...(draft.spec.configs ?? []), ...(draft.spec.secrets ?? [])].map((use) => use.target);
  if (subPath && (files.includes(target) || !files.some((file) => file?.startsWith(`${target}/`)))) return;
  draft.put(field, { mounts: [{ type: "tmpfs", target, mode: 0o755, options: ["ro"] }] });
}

function files(pod: Pod, mount: Mount, kind: ValueKind, volume: Field, projected?: Field): void {
  volume.read(all("name secretName items optional defaultMode", readElsewhere));
  const name = (volume.get("secretName") ?? volume.need("name")).text();
  const listed = itemsOf(volume, "items").map((item) => {
    item.read(all("key path mode", readElsewhere));
    return { key: item.need("key").text(), path: item.need("path").text(), mode: item.get("mode") };
  });
  const defaultMode = (projected ?? volume).get("defaultMode");
  const folder =
    projected || pod.values[kind].has(name)
      ? `adds no file to the read-only folder ${mount.target}`
      : `makes ${mount.target} an empty read-only folder`;
  // With a subPath, nothing is mounted.
  const ifAbsent = mount.subPath ? undefined : folder;
  const isOneUnknownKey = mount.subPath !== "" && !pod.values[kind].has(name);
  const keys = listed.length > 0 ? [] : isOneUnknownKey ? [mount.subPath] : keysOf(pod, kind, volume, name, ifAbsent);
  const chosen = [...listed, ...keys.map((key) => ({ key, path: key, mode: undefined }))].filter(
    ({ path }) => mount.subPath === "" || `${path}/`.startsWith(`${mount.subPath}/`),
  );
  for (const { key, path, mode = defaultMode } of chosen) {
    const source = valueName(pod, kind, volume, name, key, ifAbsent);
    const target = posix.join(mount.target, path.slice(mount.subPath.length));
    if (source)
      pod.draft.put(mount.field, { [`${kind}s`]: [{ source, target, mode: mode?.integer() ?? DEFAULT_MODE }] });
  }
  if (chosen.length === 0 && mount.subPath) mount.field.note(`has no effect: ${name} has no file ${mount.subPath}`);
}

function sourceHandlers(pod: Pod, mount: Mount): KeyHandlers {
  const downward = refused("pass the pod's fields as variables, with fieldRef");
  return {
    name: readElsewhere,
    hostPath: (volume) => hostPath(pod, mount, volume),
    emptyDir: readElsewhere,
    configMap: (volume) => files(pod, mount, "config", volume),
    secret: (volume) => files(pod, mount, "secret", volume),
    projected: (projected) =>
      projected.read({
        defaultMode: readElsewhere,
        sources: (sources) =>
          sources.each((source) =>
            source.read({
              configMap: (volume) => files(pod, mount, "config", volume, projected),
              secret: (volume) => files(pod, mount, "secret", volume, projected),
              ...all("serviceAccountToken clusterTrustBundle", noted("there is no Kubernetes API")),
              downwardAPI: downward,
            }),
          ),
      }),
    persistentVolumeClaim: (claim) => {
      claim.read(all("claimName readOnly", readElsewhere));
      const source = [claim.need("claimName").text(), ...mount.subPath.split("/").filter(Boolean)].join("_");
      claim.note(
        `becomes the named volume ${source}, which starts empty, and keeps its tasks on the node that holds it`,
      );
      const readOnly = mount.readOnly ?? (claim.get("readOnly")?.boolean() || undefined);
      pod.draft.put(mount.field, {
        mounts: [{ type: "volume", source, target: mount.target, readOnly, noCopy: true, mode: OPEN_TO_ALL }],
      });
    },
    downwardAPI: downward,
    ...all(
      `nfs csi ephemeral image iscsi fc rbd cephfs glusterfs gitRepo flexVolume cinder awsElasticBlockStore
       gcePersistentDisk azureDisk azureFile portworxVolume vsphereVolume`,
      refused("use a persistentVolumeClaim, or mount it on the nodes and use hostPath"),
    ),
  };
}

export function readVolumes(pod: Pod, variables: Variables): void {
  const volumes = new Map(itemsOf(pod.spec, "volumes").map((volume) => [volume.need("name").text(), volume]));
  const unused = new Set(volumes.values());
  const emptyDirs = new Map<Field, Mount[]>();
  for (const field of itemsOf(pod.container, "volumeMounts")) {
    field.attempt(() => {
      field.read({
        ...all("name mountPath readOnly subPath subPathExpr mountPropagation", readElsewhere),
        recursiveReadOnly: unlessDefault(noted("the engine decides it"), "Disabled"),
      });
      const name = field.need("name").text();
      const volume =
        volumes.get(name) ??
        field.refuse(`the pod has no volume ${name}: ${suggestion(name, volumes.keys(), "add it")}`);
      unused.delete(volume);
      const expression = field.get("subPathExpr");
      const subPath = expression ? expandReferences(variables, expression) : (field.get("subPath")?.text() ?? "");
      const target = posix.resolve("/", field.need("mountPath").text());
      const mount: Mount = { field, target, subPath, readOnly: field.get("readOnly")?.boolean() || undefined };
      volume.read(sourceHandlers(pod, mount));
      if (["configMap", "secret", "projected"].some((key) => volume.get(key))) hideFolder(pod, mount);
      // A volume that names no source is an emptyDir.
      if (volume.entries().every(([key, value]) => key === "name" || key === "emptyDir" || value.data === null))
        emptyDirs.set(volume, [...(emptyDirs.get(volume) ?? []), mount]);
    });
  }
  for (const [volume, mounts] of emptyDirs)
    volume.attempt(() => readEmptyDir(pod, volume.get("emptyDir") ?? volume.with(null), mounts));
  for (const volume of unused) volume.note("has no effect: the container doesn't mount it");
}
