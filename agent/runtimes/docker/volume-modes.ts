// The engine has no setting for a new volume's mode, but takes one from an archive that is unpacked there.
import type { Template } from "../../../schemas/protocol/template.ts";
import type { Engine } from "../engine-api/engine.ts";
import { allow } from "../engine-api/errors.ts";
import { unpackInto } from "./files.ts";
import { withAliases } from "./mounts.ts";

const UNPACK_MS = 60_000;

async function* folderArchive(mode: number): AsyncGenerator<Uint8Array> {
  const archive = (await import("tar-stream")).pack();
  // Docker passes over an entry named ".".
  archive.entry({ name: "/", type: "directory", mode });
  archive.finalize();
  yield* archive as AsyncIterable<Uint8Array>;
}

export class VolumeModes {
  /** Volumes that were seen to be absent, and have yet to get their modes. One that holds data is never touched. */
  readonly #new = new Set<string>();

  constructor(private readonly engine: Engine) {}

  /** Before the container is made, which makes its volumes. */
  async findNew({ mounts = [], volumeModes }: Template): Promise<void> {
    for (const { source, target } of mounts) {
      if (!source || volumeModes?.[target] === undefined) continue;
      const exists = await this.engine.send(`/volumes/${encodeURIComponent(source)}`).then(() => true, allow(404));
      if (!exists) this.#new.add(source);
    }
  }

  /** Before it starts. */
  async set(id: string, template: Template): Promise<void> {
    for (const mount of template.mounts ?? []) {
      const mode = template.volumeModes?.[mount.target];
      const path = withAliases(mount, template).find(({ readOnly }) => !readOnly)?.target;
      const { source } = mount;
      if (mode === undefined || !path || (source && !this.#new.has(source))) continue;
      await unpackInto(this.engine, id, path, folderArchive(mode), AbortSignal.timeout(UNPACK_MS));
      if (source) this.#new.delete(source);
    }
  }
}
