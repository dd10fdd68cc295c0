import { createPrivateKey, createPublicKey, randomBytes } from "node:crypto";
import type { Disk } from "../platform/platform.ts";

export const KEY_FILE = "wireguard.key";

/** What goes before an X25519 key's 32 bytes in PKCS #8. */
const PKCS8_PREFIX = Buffer.from("302e020100300506032b656e04220420", "hex");

/** Of the node's private key, which is made if it is missing or damaged. `wg` reads that from its file. */
export function publicKeyIn(disk: Disk): string {
  let text = disk.read(KEY_FILE) ?? "";
  if (!/^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=\n?$/.test(text)) {
    text = `${randomBytes(32).toString("base64")}\n`;
    disk.write(KEY_FILE, text, true);
  }
  const key = Buffer.concat([PKCS8_PREFIX, Buffer.from(text, "base64")]);
  const pair = createPrivateKey({ key, format: "der", type: "pkcs8" });
  return createPublicKey(pair).export({ format: "der", type: "spki" }).subarray(-32).toString("base64");
}
