import { lacking, Testbed, WEB } from "../test/testbed/support/testbed.ts";

/** Runs `work` on new hosts that already hold the web image. Exits where this machine can't have any. */
export async function onTestbed<T>(label: string, hosts: number, work: (testbed: Testbed) => Promise<T>): Promise<T> {
  const missing = lacking();
  if (missing) {
    console.error(`error: this runs real engines, and needs ${missing}`);
    process.exit(1);
  }
  const testbed = new Testbed(label, hosts);
  try {
    await testbed.up();
    await Promise.all(testbed.hosts.map((host) => host.docker("pull", WEB)));
    return await work(testbed);
  } finally {
    await testbed.down();
  }
}
