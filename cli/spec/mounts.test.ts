import { expect, it } from "vitest";
import { readMount, readTmpfs, readVolume } from "./mounts.ts";

const READERS = { "--mount": readMount, "--volume": readVolume, "--tmpfs": readTmpfs };

it.each([
  ["--mount", "src=data,dst=/data", { type: "volume", source: "data", target: "/data" }],
  ["--mount", "type=bind,source=/a,target=/b,ro", { type: "bind", source: "/a", target: "/b", readOnly: true }],
  ["--mount", 'type=bind,"source=/a,b",target=/b,readonly=false', { type: "bind", source: "/a,b", target: "/b" }],
  ["--mount", "type=tmpfs,target=/t,tmpfs-size=1k", { type: "tmpfs", target: "/t", sizeBytes: 1024 }],
  ["--volume", "/scratch", { type: "volume", target: "/scratch" }],
  ["--volume", "data:/data:rw", { type: "volume", source: "data", target: "/data" }],
  ["--volume", "/etc/app:/config:ro", { type: "bind", source: "/etc/app", target: "/config", readOnly: true }],
  ["--tmpfs", "/run", { type: "tmpfs", target: "/run" }],
  ["--tmpfs", "/run:size=1M,mode=1777", { type: "tmpfs", target: "/run", sizeBytes: 2 ** 20, mode: 0o1777 }],
] as const)("reads %s %s", (flag, text, mount) => {
  expect(READERS[flag](text)).toEqual(mount);
});

it.each([
  ["--mount", "source=data", "a target"],
  ["--mount", "type=nfs,target=/a", "one of volume, bind, tmpfs"],
  ["--mount", "type=bind,target=/a", "an absolute path"],
  ["--mount", "type=tmpfs,source=a,target=/a", "no source"],
  ["--mount", "target=/a,tmpfs-size=1k", "type=tmpfs"],
  ["--mount", "target=/a,volume-driver=nfs", "not volume-driver"],
  ["--mount", 'target=/a,"source=b', "fields with commas"],
  ["--volume", "./here:/a", "a path on the nodes"],
  ["--volume", "data:/a:z", "[:ro]"],
  ["--volume", "data", "/TARGET"],
  ["--tmpfs", "/run:mode=999", "octal"],
  ["--tmpfs", "/run:exec", "not exec"],
] as const)("refuses %s %s", (flag, text, message) => {
  expect(() => READERS[flag](text)).toThrow(message);
});
