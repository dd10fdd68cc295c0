// The task's files and volumes, at their places in the container.
import { posix } from "node:path";
import { mountOptions, PROPAGATIONS, textMap } from "../reader/engine-syntax.ts";
import type { Field } from "../reader/field.ts";
import { all, noted, readElsewhere, refused, unlessDefault } from "../reader/key-handlers.ts";
import { suggestion } from "../reader/nearest.ts";
import { fixed, onNode } from "./runtime.ts";
import { block, blocks, entriesOf, labelOf, section, type TaskContext } from "./task-context.ts";
import { readTemplate, type TaskFile, taskPath } from "./templates.ts";

/** The folders of a task's that Nomad mounts in its container. */
const SHARED = /^(?:local|secrets|alloc)\//;

function readVolumeMount(context: TaskContext, mount: Field): void {
  mount.read({
    ...all("volume destination read_only propagation_mode", readElsewhere),
    selinux_label: noted("label the path on the nodes"),
  });
  mount.get("propagation_mode")?.oneOf("private");
  const volumes = new Map(blocks(context.group, "volume").map((volume) => [labelOf(volume), volume]));
  const name = mount.need("volume").text();
  const volume =
    volumes.get(name) ?? mount.refuse(`the group has no volume ${name}: ${suggestion(name, volumes.keys(), "add it")}`);
  volume.read({
    ...all("source read_only", readElsewhere),
    type: unlessDefault(refused("Muster runs no CSI plugins, so use a host volume"), "host"),
    per_alloc: unlessDefault(refused("give each copy a group and a volume of its own")),
    ...all(
      "access_mode attachment_mode mount_options sticky",
      noted("a volume stays on its home node, and its tasks with it"),
    ),
  });
  const source = volume.need("source").text();
  volume.note(
    `becomes the named volume ${source}, which starts empty: Nomad's host volumes are paths in its clients' settings`,
  );
  const readOnly = [volume, mount].some((side) => side.get("read_only")?.boolean()) || undefined;
  context.draft.put(mount, {
    mounts: [
      { type: "volume", source, target: posix.resolve("/", fixed(context, mount.need("destination"))), readOnly },
    ],
  });
}

export function readMounts(context: TaskContext): void {
  const { draft, task, config } = context;
  const templates = blocks(task, "template");
  const files = templates.flatMap((template) => template.attempt(() => readTemplate(context, template)) ?? []);
  const mounted = new Set<TaskFile>();
  const targets = new Set<string>();
  const place = (file: TaskFile, target: string) => {
    if (!targets.has(target)) file.mountAt(target);
    targets.add(target);
    mounted.add(file);
  };

  function fromTaskFolder(field: Field, source: string, target: string): void {
    const folder = taskPath(source);
    const inside = files.filter(({ path }) => `${path}/`.startsWith(`${folder}/`));
    for (const file of inside) place(file, posix.join(target, file.path.slice(folder.length)));
    if (inside.length > 0) return;
    field.note(`no template writes to ${source}, so it becomes an empty folder that lasts as long as the task`);
    draft.put(field, { mounts: [{ type: "volume", target, scratch: true }] });
  }

  function readShort(field: Field): void {
    const [source, target, options, ...excess] = field.text().split(":");
    if (!source || !target || excess.length > 0) field.refuse("must be SOURCE:TARGET[:OPTIONS]");
    const { readOnly, noCopy, propagation } = mountOptions(field, options);
    const [from, to] = [onNode(context, field, source), posix.resolve("/", fixed(context, field.with(target)))];
    const driver = config?.get("volume_driver")?.text();
    if (source.startsWith("/") || (from.startsWith("/") && !source.startsWith("${NOMAD_"))) {
      draft.put(field, { mounts: [{ type: "bind", source: from, target: to, readOnly, propagation, create: true }] });
    } else if (driver) {
      draft.put(field, {
        mounts: [
          {
            type: "volume",
            source: from,
            target: to,
            readOnly,
            noCopy,
            driver: driver === "local" ? undefined : driver,
          },
        ],
      });
    } else fromTaskFolder(field, from, to);
  }

  function readLong(field: Field): void {
    field.read({
      ...all("type source target readonly", readElsewhere),
      bind_options: section({ propagation: readElsewhere }),
      tmpfs_options: section(all("size mode", readElsewhere)),
      volume_options: section({
        no_copy: readElsewhere,
        labels: noted("Muster puts no labels on volumes"),
        driver_config: section(all("name options", readElsewhere)),
      }),
    });
    const type = field.get("type")?.oneOf("volume", "bind", "tmpfs") ?? "volume";
    const target = posix.resolve("/", fixed(context, field.need("target")));
    const readOnly = field.get("readonly")?.boolean() || undefined;
    if (type === "tmpfs") {
      const options = block(field, "tmpfs_options");
      draft.put(field, {
        mounts: [
          {
            type,
            target,
            sizeBytes: options?.get("size")?.integer() || undefined,
            mode: options?.get("mode")?.integer(),
            options: readOnly && ["ro"],
          },
        ],
      });
    } else if (type === "bind") {
      const source = onNode(context, field.need("source"));
      const propagation = block(field, "bind_options")
        ?.get("propagation")
        ?.oneOf(...PROPAGATIONS);
      if (source.startsWith("/") && !field.need("source").text().startsWith("${NOMAD_"))
        draft.put(field, { mounts: [{ type, source, target, readOnly, propagation }] });
      else fromTaskFolder(field, source, target);
    } else {
      const [source, options] = [field.get("source"), block(field, "volume_options")];
      const driver = block(options, "driver_config");
      const engine = {
        driver: driver?.get("name")?.text(),
        driverOptions: textMap(field.with(new Map(entriesOf(driver, "options")))),
      };
      draft.put(field, {
        mounts: [
          {
            type,
            source: source && onNode(context, source),
            target,
            readOnly,
            noCopy: options?.get("no_copy")?.boolean(),
            ...engine,
          },
        ],
      });
    }
  }

  for (const field of blocks(config, "volumes")) field.attempt(readShort);
  for (const field of [...blocks(config, "mount"), ...blocks(config, "mounts")]) field.attempt(readLong);
  for (const field of blocks(task, "volume_mount")) field.attempt(() => readVolumeMount(context, field));
  const used = blocks(task, "volume_mount").map((mount) => mount.get("volume")?.data);
  for (const volume of blocks(context.group, "volume")) {
    if (!used.includes(volume.spelling.label)) volume.note("has no effect: no volume_mount uses it");
  }
  for (const file of files) {
    if (SHARED.test(file.path)) place(file, `/${file.path}`);
    else if (!mounted.has(file))
      file.field.note("has no effect: it is outside local/, secrets/ and alloc/, and no volume mounts it");
  }
}
