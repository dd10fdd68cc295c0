// A relative bind means a path on the author's machine, which the nodes lack. Its files travel as configs.
import { readdirSync, type Stats, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, posix, relative, resolve, sep } from "node:path";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import type { SpecPatch } from "../reader/draft.ts";
import type { Field } from "../reader/field.ts";
import { FILE_LIMITS } from "../reader/limits.ts";
import { causeOf, readBytes } from "../reader/source.ts";
import { nameForPath } from "../reader/stack-draft.ts";
import type { Context } from "./project.ts";

export const localPath = (field: Field, path: string) =>
  resolve(field.origin.folder, path.replace(/^~(?=\/|$)/, homedir()));

export function carryFiles({ stack, model }: Context, field: Field, source: string, target: string): SpecPatch {
  const cannot = (why: string) =>
    field.refuse(
      `${source} is a path on this machine, and can't be sent to the nodes (${why}): use a named volume, or an absolute path on the nodes`,
    );
  const look = <T>(read: () => T): T => {
    try {
      return read();
    } catch (error) {
      return cannot(causeOf(error));
    }
  };

  let seen = 0;
  function filesIn(path: string, target: string): { path: string; target: string; stats: Stats }[] {
    if (++seen > FILE_LIMITS.filesPerBind) cannot(`it holds more than ${FILE_LIMITS.filesPerBind} files and folders`);
    const stats = look(() => statSync(path));
    if (stats.isDirectory()) {
      const names = look(() => readdirSync(path)).sort();
      return names.flatMap((name) => filesIn(join(path, name), posix.join(target, name)));
    }
    if (!stats.isFile()) cannot("only plain files can");
    if (stats.size > LIMITS.valueBytes) cannot(`it holds a file of more than ${LIMITS.valueBytes} bytes`);
    return [{ path, target, stats }];
  }

  const files = filesIn(localPath(field, source), target);
  if (files.every(({ path }) => /\.(?:gitkeep|keep|gitignore)$/.test(path)))
    cannot("it is an empty folder, so it is meant for data");
  field.note(
    `${source} travels as read-only configs: the task can't write to its files, and a change takes another apply`,
  );
  return {
    configs: files.map(({ path, target, stats }) => {
      const name = nameForPath(stack.name, relative(model.origin.folder, path).replaceAll(sep, "/"));
      stack.addValue(field, "config", name, readBytes(path, field, LIMITS.valueBytes));
      return { source: name, target, mode: stats.mode & 0o100 ? 0o555 : undefined };
    }),
  };
}
