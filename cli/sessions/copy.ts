import { join } from "node:path";
import { packArchive } from "../../agent/archive/pack.ts";
import { findDestination, findSource, lookOnHost, nameOf } from "../../agent/archive/paths.ts";
import { unpackArchive } from "../../agent/archive/unpack.ts";
import type { MusterClient, SessionOptions } from "../../client/index.ts";
import { formatBytes } from "../../schemas/primitives/bytes.ts";
import { LiveView } from "../terminal/live.ts";
import { isTerminal, note, warning } from "../terminal/output.ts";
import { describeTask } from "./connect.ts";

const REDRAW_MS = 200;
/** Where the line can't be redrawn, as in a CI log. */
const LOG_MS = 5_000;

export interface Copy extends SessionOptions {
  target: string;
  remotePath: string;
  localPath: string;
  quiet: boolean | undefined;
}

const onSkip = (path: string) => note(warning(`${path} is a device, a pipe or a socket, and was left out`));

/** Counts an archive's bytes as they pass. */
class Progress {
  readonly #view = new LiveView(process.stderr);
  readonly #began = performance.now();
  #shownAt = this.#began;
  #bytes = 0;

  constructor(
    private readonly what: string,
    private readonly quiet: boolean | undefined,
  ) {}

  async *count(archive: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const bytes of archive) {
      this.#bytes += bytes.length;
      if (performance.now() - this.#shownAt > (isTerminal(process.stderr) ? REDRAW_MS : LOG_MS)) this.show("Copying");
      yield bytes;
    }
  }

  show(verb: "Copying" | "Copied"): void {
    this.#shownAt = performance.now();
    const seconds = (this.#shownAt - this.#began) / 1_000;
    const rate = seconds >= 1 ? `, ${formatBytes(this.#bytes / seconds)}/s` : "";
    if (!this.quiet) this.#view.show([`${verb} ${this.what}: ${formatBytes(this.#bytes)}${rate}`]);
  }
}

export async function copyToTask(client: MusterClient, { target, remotePath, localPath, quiet, ...options }: Copy) {
  const { path, source } = await findSource(localPath, lookOnHost);
  const upload = await client.sessions.upload(target, remotePath, source, options);
  try {
    const { name, task } = upload;
    const progress = new Progress(`to ${describeTask(task)}`, quiet);
    await upload.send(progress.count(packArchive(path, { name, contentsOnly: name === ".", onSkip })));
    progress.show("Copied");
  } finally {
    await upload.close();
  }
}

export async function copyFromTask(client: MusterClient, { target, remotePath, localPath, quiet, ...options }: Copy) {
  const download = await client.sessions.download(target, remotePath, options);
  try {
    // The name is the one that was asked for, whatever the node says.
    const source = { name: nameOf(remotePath), isFolder: download.source.isFolder === true };
    const { folder, name } = await findDestination(localPath, source, lookOnHost);
    const progress = new Progress(`from ${describeTask(download.task)}`, quiet);
    await unpackArchive(progress.count(download.archive), join(folder, name), { isFolder: source.isFolder, onSkip });
    progress.show("Copied");
  } finally {
    await download.close();
  }
}
