// The images of the stack in shop/: this machine's PostgreSQL, and an application that is its psql and busybox.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Host } from "./host.ts";
import { REGISTRY } from "./testbed.ts";

const SOURCE = resolve("test/testbed/support/shop");
export const COMPOSE_FILE = join(SOURCE, "compose.yaml");

/** Debian keeps the server's programs off the PATH, in a folder for each major version. */
const VERSIONS = "/usr/lib/postgresql";
const major = (existsSync(VERSIONS) ? readdirSync(VERSIONS) : []).find((one) =>
  existsSync(`${VERSIONS}/${one}/bin/postgres`),
);
const BIN = `${VERSIONS}/${major ?? "VERSION"}/bin`;
export const POSTGRES = `${BIN}/postgres`;

const linesOf = (program: string, ...args: string[]) => execFileSync(program, args, { encoding: "utf8" }).split("\n");

function assemble(root: string): void {
  const programs = ["postgres", "initdb", "psql", "pg_dump", "pg_isready"].map((name) => `${BIN}/${name}`);
  const modules = ["plpgsql", "dict_snowball"].map((name) => `${dirname(BIN)}/lib/${name}.so`);
  const libraries = linesOf("ldd", ...programs).flatMap((line) => /(\/\S+) \(0x/.exec(line)?.[1] ?? []);
  const shared = [`/usr/share/postgresql/${major}`, "/usr/share/zoneinfo/UTC"];
  for (const folder of ["bin", "etc", "data", "tmp", "var/run/postgresql"]) {
    mkdirSync(join(root, folder), { recursive: true });
  }
  const files = new Set([...programs, ...modules, ...libraries, ...shared, "/bin/busybox"]);
  execFileSync("cp", ["--recursive", "--dereference", "--parents", ...files, root]);
  cpSync(SOURCE, join(root, "shop"), { recursive: true });
  for (const applet of linesOf("/bin/busybox", "--list")) {
    if (applet && applet !== "busybox") symlinkSync("busybox", join(root, "bin", applet));
  }
  writeFileSync(join(root, "etc/passwd"), "root:x:0:0::/:/bin/sh\npostgres:x:70:70::/data:/bin/sh\n");
  execFileSync("chown", ["70:70", "data", "tmp", "var/run/postgresql"], { cwd: root });
}

/** Publishes `postgres:1`, and `shop:VERSION` for each version, with its fault if it has one. They share one layer. */
export async function publishShop(builder: Host, versions: Record<number, "sound" | "migration" | "web">) {
  const root = join(builder.folder, "shop-image");
  const postgres = `${REGISTRY}/postgres:1`;
  assemble(root);
  execFileSync("tar", ["-C", root, "-cf", `${root}.tar`, "."]);
  const settings = [`--change=ENV PATH=${BIN}:/bin`, '--change=CMD ["/shop/database.sh"]'];
  await builder.docker("import", ...settings, `${root}.tar`, postgres);
  await builder.docker("push", postgres);

  const base = await builder.docker("create", postgres);
  for (const [version, fault] of Object.entries(versions)) {
    await builder.docker(
      "commit",
      `--change=ENV VERSION=${version} FAULT=${fault}`,
      base,
      `${REGISTRY}/shop:${version}`,
    );
  }
  if (Object.keys(versions).length > 0) await builder.docker("push", "--all-tags", `${REGISTRY}/shop`);
  await builder.docker("rm", base);
}
