// npm run build && node scripts/run.mjs bench/backup/main.ts [NODES]
// Imports and exports a large cluster in workerd, with the heap limited as it is when hosted.
import { MusterClient } from "../../client/index.ts";
import { formatBytes } from "../../schemas/primitives/bytes.ts";
import { Server } from "../scale/server.ts";
import { largeExport } from "./large-export.ts";

const server = new Server();

async function measure(name: string, work: () => Promise<unknown>) {
  const seen = server.collections.length;
  const { calls, cpuMs, elapsedMs, workerRequests } = await server.during(work);
  await server.heapMb();
  const kept = server.collections.slice(seen).flatMap(({ isFull, afterMb }) => (isFull ? afterMb : []));
  return {
    name,
    seconds: Math.round(elapsedMs / 100) / 10,
    "CPU seconds": Math.round(cpuMs / 100) / 10,
    requests: workerRequests,
    "rows written": calls.reduce((sum, { rowsWritten }) => sum + rowsWritten, 0),
    "most live heap, MB": Math.max(...kept),
  };
}

await server.start();
try {
  const api = new MusterClient({ url: server.url, token: server.secrets.MUSTER_ADMIN_TOKEN });
  const parts = largeExport(Number(process.argv[2] ?? 5_000), (await api.rekey()).keyId);
  let bytes = 0;
  const rows = [
    await measure("import", () => api.importCluster(parts)),
    await measure("export", async () => {
      for await (const part of api.exportCluster()) bytes += part.length;
    }),
  ];
  const [{ nodes }, { tasks }] = [await api.getCluster(), await api.getStatus()];
  console.log(`${nodes.ready} nodes, ${tasks.running} running tasks, ${formatBytes(bytes)}`);
  console.table(rows);
} finally {
  await server.dispose();
}
