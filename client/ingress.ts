import type { Ingress, IngressSettings } from "../schemas/api/ingress.ts";
import type { Send } from "./routes.ts";

/** The proxies that serve services' domains over HTTPS. */
export class IngressClient {
  constructor(private readonly send: Send) {}

  get(): Promise<Ingress> {
    return this.send("GET /v1/clusters/{cluster}/ingress");
  }

  /** Starts the proxies, or changes their settings. */
  enable(body: IngressSettings = {}): Promise<Ingress> {
    return this.send("PUT /v1/clusters/{cluster}/ingress", { body });
  }

  /** Stops the proxies. Settings and certificates are kept. */
  async disable(): Promise<void> {
    await this.send("DELETE /v1/clusters/{cluster}/ingress");
  }
}
