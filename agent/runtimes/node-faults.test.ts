import { expect, it } from "vitest";
import { isNodeFault } from "./node-faults.ts";

it.each([
  ["can't pull web:1: write /var/lib/docker/tmp/GetImageBlob1: no space left on device", true],
  ["can't provide /run/secrets/key: ENOSPC: no space left on device, write", true],
  ["mkdir /var/lib/docker/overlay2/1-init: read-only file system", true],
  ['error gathering device information while adding custom device "/dev/dri": no such file or directory', true],
  ["can't pull web:1: no matching manifest for linux/arm64/v8 in the manifest list entries", true],
  ["could not find an available, non-overlapping IPv4 address pool among the defaults", true],
  ["can't pull web:9: manifest unknown", false],
  ["can't pull web:1: dial tcp 192.0.2.1:443: connect: connection refused", false],
  ['exec: "srve": executable file not found in $PATH', false],
  ["unable to find user radio: no matching entries in passwd file", false],
  ["bind source path does not exist: /srv/typo", false],
])("%s: %s", (message, expected) => {
  expect(isNodeFault(message)).toBe(expected);
});
