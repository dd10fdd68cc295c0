import { describe, expect, it } from "vitest";
import { send } from "../client.fixture.ts";

const download = async (name: string) => (await send("GET", `/${name}`, { token: "" })).text;

describe("what a host downloads", () => {
  it("needs no token, and has the agent's checksum as sha256sum prints it", async () => {
    const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(await download("muster-agent.mjs")));
    const hex = Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
    expect(await download("muster-agent.mjs.sha256")).toBe(`${hex}  muster-agent.mjs\n`);
  });

  it("has an agent that is within its budget of 1 MB on disk", async () => {
    const { byteLength } = new TextEncoder().encode(await download("muster-agent.mjs"));
    expect(byteLength).toBeLessThanOrEqual(1_000_000);
  });

  // It shares the object's heap, where one character past Latin-1 would double a string's size.
  it.each(["install.sh", "muster-agent.mjs"])("takes a byte a character: %s", async (name) => {
    const text = await download(name);
    expect(text).toMatch(/^#!/);
    expect(text).not.toMatch(/[\u0100-\uffff]/);
  });
});
