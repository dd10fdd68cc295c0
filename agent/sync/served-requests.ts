/** A section of the sync that lists requests. Each is begun once, and aborted when it is no longer listed. */
export class ServedRequests<Request extends { id: string }> {
  /** Of the section that is being served. */
  hash: string | undefined;
  readonly #served = new Map<string, AbortController>();

  constructor(private readonly begin: (request: Request, signal: AbortSignal) => void) {}

  serve({ hash, requests }: { hash: string; requests: Request[] }): void {
    this.hash = hash;
    for (const [id, serving] of this.#served) {
      if (requests.some((request) => request.id === id)) continue;
      serving.abort();
      this.#served.delete(id);
    }
    for (const request of requests) {
      if (this.#served.has(request.id)) continue;
      const serving = new AbortController();
      this.#served.set(request.id, serving);
      this.begin(request, serving.signal);
    }
  }

  close(): void {
    for (const serving of this.#served.values()) serving.abort();
  }
}
