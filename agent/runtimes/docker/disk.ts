import { statfs } from "node:fs/promises";

/** Less than this, and even a container whose image is there may fail to start. */
const LEAST_BYTES = 16 * 2 ** 20;

/** Of the file system that holds the folder. The engine is root, and so may use the reserved blocks. */
export async function isDiskFull(folder: string): Promise<boolean> {
  const { bfree, bsize, files, ffree } = await statfs(folder);
  return bfree * bsize < LEAST_BYTES || (files > 0 && ffree === 0);
}
