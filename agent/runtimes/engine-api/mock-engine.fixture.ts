import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** A body to send as JSON, or a function that answers by itself. */
type Answer = object | ((response: ServerResponse) => void);

export const refuse = (status: number, message: string) => (response: ServerResponse) =>
  response.writeHead(status).end(JSON.stringify({ message }));

/** Answers as it is told to, on a socket of its own, until the test ends. */
export class MockEngine {
  readonly folder = mkdtempSync(join(tmpdir(), "engine-"));
  readonly dockerHost = `unix://${this.folder}/sock`;
  /** Each as "METHOD /path?query". */
  readonly requests: string[] = [];
  apiVersion = "1.41";

  /** By "METHOD /path", without the version. */
  readonly routes: Record<string, Answer> = {
    "GET /_ping": (response) => response.setHeader("api-version", this.apiVersion).end("OK"),
    "GET /version": { Version: "20.10.0" },
    "GET /info": {},
    "GET /images/json": [],
    "GET /containers/json": [],
    "GET /networks/bridge": { Id: "first" },
  };

  readonly #server = createServer(({ method, url = "" }, response) => {
    this.requests.push(`${method} ${decodeURIComponent(url)}`);
    const path = decodeURIComponent(url.replace(/^\/v1\.\d+|\?.*/g, ""));
    const answer = this.routes[`${method} ${path}`] ?? refuse(404, "not found");
    if (typeof answer === "function") answer(response);
    else response.end(JSON.stringify(answer));
  });

  static async start(): Promise<MockEngine> {
    const engine = new MockEngine();
    onTestFinished(async () => {
      await engine.stop();
      rmSync(engine.folder, { recursive: true });
    });
    await engine.listen();
    return engine;
  }

  async listen(): Promise<void> {
    await once(this.#server.listen(`${this.folder}/sock`), "listening");
  }

  async stop(): Promise<void> {
    if (!this.#server.listening) return;
    this.#server.close().closeAllConnections();
    await once(this.#server, "close");
  }

  /** Resolves with the next request to a route, whose answer is left to the test. */
  next(route: string): Promise<ServerResponse> {
    return new Promise((resolve) => {
      this.routes[route] = resolve;
    });
  }
}
