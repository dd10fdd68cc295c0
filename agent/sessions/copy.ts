import type { CopySource } from "../../schemas/protocol/session.ts";
import type { Link } from "../../streams/link.ts";
import { MAIN_STREAM } from "../../streams/wire.ts";
import { findDestination, findSource } from "../archive/paths.ts";
import type { FoundTask } from "./target.ts";

export async function serveDownload(link: Link, { access, target }: FoundTask, wanted: string): Promise<void> {
  const files = access.filesOf(target);
  const { path, source } = await findSource(wanted, files.look);
  const archive = await files.pack(path, source.isFolder, link.signal);
  link.send({ type: "source", source });
  await link.stream(MAIN_STREAM).pipeFrom(archive);
}

export async function serveUpload(
  link: Link,
  { access, target }: FoundTask,
  { path, source }: { path: string; source: CopySource },
): Promise<void> {
  const files = access.filesOf(target);
  const { folder, name } = await findDestination(path, source, files.look);
  const archive = link.stream(MAIN_STREAM);
  link.send({ type: "destination", name });
  await files.unpack(folder, archive, link.signal);
  link.send({ type: "done" });
}
