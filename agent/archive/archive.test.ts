import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pack } from "tar-stream";
import { describe, expect, it, onTestFinished } from "vitest";
import { packArchive } from "./pack.ts";
import { findDestination, findSource, lookOnHost } from "./paths.ts";
import { unpackArchive } from "./unpack.ts";

function aFolder() {
  const root = mkdtempSync(join(tmpdir(), "muster-"));
  const sh = (script) => execFileSync("sh", ["-ec", script], { cwd: root, encoding: "utf8" });
  onTestFinished(() => void sh('chmod -R u+w .; rm -r "$PWD"'));
  return { root, sh, at: (path) => `${root}/${path}` };
}

function archiveOf(...entries) {
  const archive = pack();
  for (const { text = "", ...header } of entries) archive.entry(header, header.type ? undefined : text);
  archive.finalize();
  return archive;
}

describe("an archive", () => {
  const TREE = `mkdir -p tree/empty tree/locked "tree/${"long".repeat(60)}"; cd tree
    head -c 700000 /dev/urandom > locked/data; : > nothing; echo x > 'sp ace
ünï'; ln locked/data twin
    ln -s /etc/passwd absolute; ln -s ../missing dangling; ln -s locked folder-link
    chmod 751 nothing; chmod 400 twin; touch -t 200102030405 twin locked; chmod 555 locked`;
  const LISTING = "find . -mindepth 1 -printf '%p %y %m %l\\n' -type f -printf '%n %Ts\\n' -exec cksum {} + | sort";

  it("keeps contents, modes, times and links, as GNU tar reads and writes them", async () => {
    const { sh, at } = aFolder();
    sh(TREE);
    writeFileSync(at("ours.tar"), await buffer(packArchive(at("tree"), { name: "." })));
    sh("mkdir by-tar; tar -xpf ours.tar -C by-tar; tar -cf theirs.tar -C tree .");
    await unpackArchive([readFileSync(at("theirs.tar"))], at("by-us"), { isFolder: true });
    const [original, ...copies] = ["tree", "by-tar", "by-us"].map((name) => sh(`cd ${name}; ${LISTING}`));
    expect(copies).toEqual([original, original]);
  });

  it.each([
    ["by ..", [{ name: "../outside/planted" }], "leads outside"],
    ["by .. further in", [{ name: "a/../../outside/planted" }], "leads outside"],
    ["through a link", [{ name: "a", type: "symlink", linkname: "../outside" }, { name: "a/planted" }], "it is a link"],
    ["through a link that was there", [{ name: "old/planted" }], "it is a link"],
    ["by a folder's mode", [{ name: "old", type: "directory", mode: 0o777 }], "it is a link"],
    [
      "by replacing a folder",
      [{ name: "a/x" }, { name: "a", type: "symlink", linkname: "../outside" }],
      "a folder is in",
    ],
    ["by replacing the destination", [{ name: ".", type: "symlink", linkname: "outside" }], "a file where a folder"],
    ["by a hard link", [{ name: "a", type: "link", linkname: "../outside/secret" }], "leads outside"],
    ["by a hard link through a link", [{ name: "a", type: "link", linkname: "old/secret" }], "it is a link"],
  ])("can't reach outside its destination %s", async (_, entries, message) => {
    const { sh, at } = aFolder();
    sh("mkdir -m 700 outside target; echo mine > outside/secret; ln -s ../outside target/old");
    await expect(unpackArchive(archiveOf(...entries), at("target"), { isFolder: true })).rejects.toThrow(message);
    expect(sh("ls -A outside; stat -c '%a' outside; stat -c %h outside/secret")).toBe("secret\n700\n1\n");
  });

  it("replaces a link and doesn't follow it, keeps absolute names inside, and makes nothing special", async () => {
    const { sh, at } = aFolder();
    sh("echo mine > secret");
    const skipped = [];
    const entries = [
      { name: "a", type: "symlink", linkname: at("secret") },
      { name: "a", text: "theirs", mode: 0o6755 },
      { name: "/etc/planted" },
      { name: "disk", type: "block-device" },
    ];
    await unpackArchive(archiveOf(...entries), at("target"), { isFolder: true, onSkip: (path) => skipped.push(path) });
    expect(sh("cat secret target/a; stat -c ' %a' target/a; ls target/etc")).toBe("mine\ntheirs 755\nplanted\n");
    expect([skipped, existsSync(at("target/disk"))]).toEqual([[at("target/disk")], false]);
  });

  it("of one file writes that file alone, whatever it holds", async () => {
    const { root, at } = aFolder();
    const two = archiveOf({ name: "../other", text: "1" }, { name: ".bashrc" });
    await expect(unpackArchive(two, at("wanted"), { isFolder: false })).rejects.toThrow("one file");
    expect(readdirSync(root)).toEqual(["wanted"]);
  });

  it("that breaks off leaves the earlier file as it was", async () => {
    const { root, at } = aFolder();
    writeFileSync(at("dump"), "yesterday's");
    const half = (await buffer(archiveOf({ name: "dump", text: "x".repeat(100_000) }))).subarray(0, 50_000);
    async function* failing() {
      yield half;
      throw new Error("the line broke");
    }
    await expect(unpackArchive(failing(), at("dump"), { isFolder: false })).rejects.toThrow("the line broke");
    await expect(unpackArchive([half], at("dump"), { isFolder: false })).rejects.toThrow("Unexpected end");
    expect([readdirSync(root), readFileSync(at("dump"), "utf8")]).toEqual([["dump"], "yesterday's"]);
  });

  it("with names that aren't UTF-8 is refused both ways, since they would collide", async () => {
    const { sh, at } = aFolder();
    sh("mkdir tree; touch tree/$(printf 'lat\\350') tree/$(printf 'lat\\351'); tar -cf theirs.tar -C tree .");
    await expect(buffer(packArchive(at("tree"), { name: "." }))).rejects.toThrow("isn't UTF-8");
    await expect(unpackArchive([readFileSync(at("theirs.tar"))], at("copy"), { isFolder: true })).rejects.toThrow(
      "isn't UTF-8",
    );
  });

  it("leaves the mode of a folder that only takes its contents", async () => {
    const { at } = aFolder();
    mkdirSync(at("home"), 0o700);
    await unpackArchive(archiveOf({ name: "./", type: "directory", mode: 0o777 }), at("home"), { isFolder: true });
    expect(statSync(at("home")).mode & 0o777).toBe(0o700);
  });
});

it.each([
  ["file", "new", "new"],
  ["file", "folder", "folder/file"],
  ["file", "to-folder", "folder/file"],
  ["file", "to-file", "file"],
  ["folder", "new/", "new"],
  ["folder/", "folder", "folder/folder"],
  ["folder/.", "folder", "folder"],
  ["folder/.", "new", "new"],
  ["to-folder", "file", "file"],
  ["to-folder/", "folder", "folder/to-folder"],
  ["file", "new/", /there is no folder .*new\/$/],
  ["file", "new/file", /there is no folder .*new$/],
  ["file/", "new", /there is no folder/],
  ["absent", "new", /there is no file or folder/],
  ["folder", "file", /is a file, so a folder can't/],
  ["file", "to-device", /a copy can't replace/],
])("a copy of %s to %s gives %s", async (from, to, expected) => {
  const { sh, at } = aFolder();
  sh("mkdir folder; touch file; ln -s folder to-folder; ln -s file to-file");
  symlinkSync("/dev/null", at("to-device"));
  const outcome = findSource(at(from), lookOnHost)
    .then(({ source }) => findDestination(at(to), source, lookOnHost))
    .then(({ folder, name }) => join(folder, name));
  if (typeof expected === "string") expect(await outcome).toBe(at(expected));
  else await expect(outcome).rejects.toThrow(expected);
});
