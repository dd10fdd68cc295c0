import { join } from "node:path";
import { packArchive } from "../../agent/archive/pack.ts";
import { findDestination, findSource, lookOnHost, nameOf } from "../../agent/archive/paths.ts";
import { unpackArchive } from "../../agent/archive/unpack.ts";
import type { MusterClient, SessionOptions } from "../../client/index.ts";
import { formatBytes } from "../../schemas/primitives/bytes.ts";
import { note, warning } from "../terminal/output.ts";
import { TransferLine } from "../terminal/transfer.ts";
import { describeTask } from "./connect.ts";

export interface Copy extends SessionOptions {
  target: string;
  remotePath: string;
  localPath: string;
  quiet: boolean | undefined;
}

const onSkip = (path: string) => note(warning(`${path} is a device, a pipe or a socket, and was left out`));

export async function copyToTask(client: MusterClient, { target, remotePath, localPath, quiet, ...options }: Copy) {
  const { path, source } = await findSource(localPath, lookOnHost);
  const upload = await client.sessions.upload(target, remotePath, source, options);
  try {
    const { name, task } = upload;
    const progress = new TransferLine(`Copying to ${describeTask(task)}`, quiet);
    await upload.send(progress.count(packArchive(path, { name, contentsOnly: name === ".", onSkip })));
    progress.show(`Copied ${formatBytes(progress.bytes)} to ${describeTask(task)}`);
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
    const progress = new TransferLine(`Copying from ${describeTask(download.task)}`, quiet);
    await unpackArchive(progress.count(download.archive), join(folder, name), { isFolder: source.isFolder, onSkip });
    progress.show(`Copied ${formatBytes(progress.bytes)} from ${describeTask(download.task)}`);
  } finally {
    await download.close();
  }
}
