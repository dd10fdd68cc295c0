import { describe, expect, it } from "vitest";
import { keyringOf } from "./keyring.ts";
import { seal, unseal } from "./seal.ts";

const ring = (...names) =>
  keyringOf({ MUSTER_ADMIN_TOKEN: "x".repeat(16), MUSTER_KEY: names.map((name) => name.repeat(16)).join(", ") });

describe("sealing", () => {
  it("opens under any key in the list, and never gives the same text twice", async () => {
    const [first, second] = [
      await seal(await ring("a"), "x", "pässword"),
      await seal(await ring("a"), "x", "pässword"),
    ];
    expect(first).not.toBe(second);
    expect(await unseal(await ring("b", "a"), "x", first)).toBe("pässword");
  });

  it("names a missing key, and refuses another label", async () => {
    const sealed = await seal(await ring("a"), "secret one", "text");
    await expect(unseal(await ring("b"), "secret one", sealed)).rejects.toThrow(
      /secret one needs the key with id [0-9a-f]{8}/,
    );
    await expect(unseal(await ring("a"), "secret two", sealed)).rejects.toThrow();
  });
});
