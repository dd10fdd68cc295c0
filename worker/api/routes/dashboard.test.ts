import { describe, expect, it } from "vitest";
import { send } from "../client.fixture.ts";

const get = (path: string) => send("GET", path, { token: "" });

async function pageAndAssets() {
  const page = await get("/");
  const paths = page.text.match(/\/assets\/[^"]+/g) ?? [];
  return { page, assets: await Promise.all(paths.map(get)) };
}

async function gzippedBytes(text: string): Promise<number> {
  const stream = new Blob([text]).stream().pipeThrough(new CompressionStream("gzip"));
  return (await new Response(stream).arrayBuffer()).byteLength;
}

describe("the dashboard's files", () => {
  it("are one page at each of its addresses, with no token", async () => {
    const page = await get("/");
    expect(page.headers.get("content-type")).toBe("text/html; charset=utf-8");
    expect(await get("/clusters/default/nodes/a.example?q=x")).toMatchObject({ status: 200, text: page.text });
  });

  it("leave other addresses to the API", async () => {
    for (const path of ["/v1/nothing", "/assets/nothing.js"]) {
      expect(await get(path)).toMatchObject({ status: 404, body: { error: { code: "not_found" } } });
    }
  });

  it("may be kept for ever, except for the page that names them", async () => {
    const { page, assets } = await pageAndAssets();
    expect(page.headers.get("cache-control")).toBe("no-cache");
    expect(assets.map(({ headers }) => [headers.get("content-type"), headers.get("cache-control")])).toEqual(
      ["image/svg+xml", "text/css", "text/javascript"].map((type) => [
        `${type}; charset=utf-8`,
        "max-age=31536000, immutable",
      ]),
    );
  });

  it("allow nothing inline, nothing from elsewhere, and no framing", async () => {
    const { page, assets } = await pageAndAssets();
    for (const { headers } of [page, ...assets]) {
      const policy = headers.get("content-security-policy");
      expect(policy).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
      expect(policy).not.toMatch(/unsafe|[*:]/);
      expect(headers.get("x-content-type-options")).toBe("nosniff");
    }
  });

  it("leave xterm.js to files that only the script names", async () => {
    const { assets } = await pageAndAssets();
    const all = assets.map(({ text }) => text).join("");
    const onDemand = await Promise.all((all.match(/\/assets\/\w+-screen\.\w+/g) ?? []).map(get));
    expect(onDemand.map(({ text }) => text.includes("xterm-viewport"))).toEqual([true, true]);
    expect(all).not.toContain("xterm-viewport");
  });

  it("come to under 60 KB gzipped, without zod", async () => {
    const { page, assets } = await pageAndAssets();
    const all = [page, ...assets].map(({ text }) => text).join("");
    expect(await gzippedBytes(all)).toBeLessThan(60_000);
    expect(all).not.toContain("ZodError");
  });
});
