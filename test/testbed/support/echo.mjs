// `serve PORT`: answers a request with its headers, and a WebSocket's messages with themselves.
// `talk URL ROOT_FILE`: opens one WebSocket, sends each line of stdin, and prints what comes back.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import WebSocket, { WebSocketServer } from "ws";

const [mode, target, rootFile] = process.argv.slice(2);

if (mode === "serve") {
  const server = createServer(({ url, headers }, response) => response.end(JSON.stringify({ url, ...headers })));
  new WebSocketServer({ server }).on("connection", (socket) => socket.on("message", (data) => socket.send(data)));
  server.listen(Number(target));
} else {
  const socket = new WebSocket(target, { ca: readFileSync(rootFile) });
  socket.on("message", (data) => console.log(`${data}`)).on("close", () => process.exit());
  socket.on("open", async () => {
    for await (const line of createInterface({ input: process.stdin })) socket.send(line);
    socket.close();
  });
}
