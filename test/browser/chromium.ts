import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const folders = (process.env.PATH ?? "").split(delimiter);

export const CHROMIUM = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => folders.map((folder) => join(folder, name)))
  .find((path) => existsSync(path));

/** It can reach `address` and nothing else. */
export const launchChromium = ({ executablePath = CHROMIUM, address = "127.0.0.1" } = {}) =>
  chromium.launch({
    executablePath,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--no-proxy-server",
      // Whatever else it would ask its maker, it finds no address to ask at.
      `--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE ${address}`,
    ],
  });
