import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { connectToCa } from "./acme-client.ts";

const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=ca -addext".split(
  " ",
);
const pem = `${execFileSync("openssl", [...request, "subjectAltName=IP:127.0.0.1"], { stdio: "pipe" })}`;
const { privateKey } = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, false, ["sign"]);
const { signal } = new AbortController();

/** `answer` is given each signed request's nonce. */
async function aCa(answer = () => [200, {}]) {
  let nonces = 0;
  const server = createServer({ key: pem, cert: pem }, async (incoming, response) => {
    response.setHeader("replay-nonce", `${++nonces}`);
    if (incoming.url === "/dir") return response.end(JSON.stringify({ newNonce: `${origin}/nonce` }));
    if (incoming.method !== "POST") return response.end("<html>");
    const [status, body, headers] = answer(
      JSON.parse(Buffer.from((await json(incoming)).protected, "base64url")).nonce,
    );
    response.writeHead(status, headers).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const origin = `https://127.0.0.1:${server.address().port}`;
  const connect = (settings) => connectToCa({ directory: `${origin}/dir`, ca: pem, ...settings }, signal);
  const post = async (url = `${origin}/order`) => (await connect()).jwsFetch(url, { privateKey, protected: {} });
  return { origin, connect, post };
}

it("calls no origin but the directory's, though the CA names one", async () => {
  const calls = [];
  const [ca, other] = [await aCa(), await aCa((nonce) => calls.push(nonce) && [200, {}])];
  await expect(ca.post(`${other.origin}/order`)).rejects.toThrow("names a URL elsewhere");
  expect(calls).toEqual([]);
});

it("gives the CA's reason, and how long it asks us to wait", async () => {
  const ca = await aCa(() => [429, { detail: "too many new orders" }, { "retry-after": "120" }]);
  await expect(ca.post()).rejects.toMatchObject({
    message: "the CA refused: too many new orders",
    retryAfterMs: 120_000,
  });
});

it("signs again with the nonce that came with a refusal of the last", async () => {
  const seen = [];
  const stale = [400, { type: "urn:ietf:params:acme:error:badNonce" }];
  const ca = await aCa((nonce) => (seen.push(nonce) < 3 ? stale : [201, { status: "pending" }]));
  expect(await (await ca.post()).json()).toEqual({ status: "pending" });
  expect(seen).toEqual(["2", "3", "4"]);
});

it("says what is wrong with a directory", async () => {
  const { origin, connect } = await aCa();
  await expect(connect({ ca: undefined })).rejects.toThrow("--acme-ca names a private CA's root");
  await expect(connect({ directory: `${origin}/` })).rejects.toThrow("answered HTTP 200, with no ACME directory");
});
