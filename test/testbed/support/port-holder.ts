import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Host } from "./host.ts";

/** Has a program of the host's listen on a port. Resolves with a way to end it. */
export async function holdPort(host: Host, port: number): Promise<() => Promise<void>> {
  const [program, ...args] = host.prefix;
  const listen = `net.createServer().listen(${port}, () => console.log("listening"))`;
  const holder = spawn(program, [...args, process.execPath, "--eval", listen], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(holder, "exit");
  await once(holder.stdout, "data");
  return async () => {
    holder.kill();
    await exited;
  };
}
