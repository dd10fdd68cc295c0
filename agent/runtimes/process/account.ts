import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";

export interface Account {
  uid: number;
  gid: number;
  home: string;
}

/** Resolves USER or USER:GROUP, each a name or a number. As in a container, a number needs no entry. */
export async function findAccount(userAndGroup: string): Promise<Account> {
  const [user = "", group] = userAndGroup.split(":");
  const [, , uid = user, ownGid = uid, , home = "/"] = await lookUp("passwd", user);
  const [, , gid = group ?? ownGid] = group === undefined ? [] : await lookUp("group", group);
  if (!/^\d+$/.test(uid)) throw new Error(`this host has no user ${user}`);
  if (!/^\d+$/.test(gid)) throw new Error(`this host has no group ${group}`);
  return { uid: Number(uid), gid: Number(gid), home };
}

/** The fields of an entry, or none. getent also knows directory services, but not every host has it. */
async function lookUp(database: "passwd" | "group", key: string): Promise<string[]> {
  const table = await promisify(execFile)("getent", [database, key], { timeout: 10_000 }).then(
    ({ stdout }) => stdout,
    () => readFile(`/etc/${database}`, "utf8"),
  );
  const entries = table.split("\n").map((line) => line.split(":"));
  return entries.find(([name, , id]) => name === key || id === key) ?? [];
}
