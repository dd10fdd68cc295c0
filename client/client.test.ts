import { describe, expect, it } from "vitest";
import { ApiError, type ClientOptions, ConnectionError, MusterClient } from "./index.ts";

/** A client whose requests are recorded, and answered in turn by `answers`. */
function clientAnswered(answers: (Response | Error)[], options: Partial<ClientOptions> = {}) {
  const requests: Request[] = [];
  const client = new MusterClient({
    url: "https://muster.test",
    token: "secret",
    async fetch(url, init) {
      init.signal.throwIfAborted();
      requests.push(new Request(url, init));
      const answer = answers.shift() ?? new Error("no answer is left");
      if (answer instanceof Error) throw answer;
      return answer;
    },
    ...options,
  });
  return { client, requests };
}

describe("a request", () => {
  it("carries the token, the cluster, the query and the body", async () => {
    const { client, requests } = clientAnswered([Response.json({ version: 8 })], { cluster: "staging" });

    const service = await client.updateService({ name: "web", image: "nginx" }, { ifVersion: 7 });

    expect(service).toEqual({ version: 8 });
    expect(requests[0]?.method).toBe("PUT");
    expect(requests[0]?.url).toBe("https://muster.test/v1/clusters/staging/services/web?ifVersion=7");
    expect(requests[0]?.headers.get("authorization")).toBe("Bearer secret");
    expect(await requests[0]?.json()).toEqual({ name: "web", image: "nginx" });
  });

  it("keeps the URL's own path, and leaves out what isn't set", async () => {
    const { client, requests } = clientAnswered([Response.json([])], { url: "https://muster.test/base/" });
    await client.listEvents({ after: 0, node: undefined });
    expect(requests[0]?.url).toBe("https://muster.test/base/v1/clusters/default/events?after=0");
  });

  it("keeps a name within its segment of the path", async () => {
    const { client, requests } = clientAnswered([new Response(null, { status: 204 })]);
    await client.removeService("../nodes/a?force=true");
    expect(requests[0]?.url).toBe("https://muster.test/v1/clusters/default/services/..%2Fnodes%2Fa%3Fforce%3Dtrue");
  });

  it.each(["", ".", ".."])("isn't sent for the name %j, which would aim it at the parent", async (name) => {
    const { client, requests } = clientAnswered([]);
    await expect(client.removeService(name)).rejects.toThrow("is not a name");
    expect(requests).toEqual([]);
  });
});

describe("a failure", () => {
  it("is an ApiError when the control plane refuses", async () => {
    const refusal = Response.json({ error: { code: "not_found", message: "there is no web" } }, { status: 404 });
    const failure = clientAnswered([refusal]).client.getService("web");
    await expect(failure).rejects.toBeInstanceOf(ApiError);
    await expect(failure).rejects.toMatchObject({ status: 404, code: "not_found", message: "there is no web" });
  });

  it.each([
    ["a web page", new Response("<html>")],
    ["a proxy's error", new Response("Bad Gateway", { status: 502 })],
    ["another API's error", Response.json({ error: "no" }, { status: 400 })],
    ["a redirect", Response.redirect("https://elsewhere.test", 302)],
  ])("is a ConnectionError when the answer is %s", async (_what, answer) => {
    const { client, requests } = clientAnswered([answer]);
    await expect(client.listNodes()).rejects.toBeInstanceOf(ConnectionError);
    expect(requests).toMatchObject([{ redirect: "manual" }]);
  });

  it("names the root cause when nothing answers", async () => {
    const cause = new AggregateError([new Error("connect ECONNREFUSED")]);
    const { client } = clientAnswered([new TypeError("fetch failed", { cause })]);
    await expect(client.listNodes()).rejects.toThrow("can't reach https://muster.test: connect ECONNREFUSED");
  });
});

describe("a client", () => {
  it("refuses plain HTTP beyond loopback, unless told that it is meant", () => {
    expect(() => clientAnswered([], { url: "http://muster.test" })).toThrow("--insecure");
    expect(() => clientAnswered([], { url: "http://127.0.0.1.muster.test" })).toThrow("--insecure");
    expect(clientAnswered([], { url: "http://muster.test", insecure: true }).client.url).toBe("http://muster.test");
    expect(clientAnswered([], { url: "http://[::1]:8787" }).client.url).toBe("http://[::1]:8787");
  });

  it("refuses a token that can't be a header, without repeating it", () => {
    expect(() => clientAnswered([], { token: "secret\nmore" })).toThrow(/^(?!.*secret).*line break/s);
  });
});

describe("changes", () => {
  const cursors = (...values: string[]) => values.map((cursor) => Response.json({ cursor }));

  it("yields at once, and then only when the cursor has moved", async () => {
    const { client, requests } = clientAnswered(cursors("a", "a", "b"));
    const changes = client.changes();

    await changes.next();
    expect(requests).toHaveLength(1);
    await changes.next();

    expect(requests.map(({ url }) => new URL(url).searchParams.get("cursor"))).toEqual([null, "a", "a"]);
  });

  it("ends with the signal's own reason", async () => {
    const stop = new AbortController();
    const changes = clientAnswered(cursors("a")).client.changes(stop.signal);
    await changes.next();
    stop.abort(new Error("enough"));
    await expect(changes.next()).rejects.toThrow(/^enough$/);
  });
});
