import { createHash } from "node:crypto";
import { expect, it } from "vitest";
import { column, describeInBrowser, headline, link, soon } from "./stage.ts";

async function push({ images }, name) {
  const bytes = new TextEncoder().encode(name);
  const digest = `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
  await images.putPiece(digest, digest, bytes);
  await images.completeLayer(digest, { digest, pieces: [digest] });
  return images.create({ name, builds: [{ platform: "linux/amd64", config: digest, layers: [digest] }] });
}

describeInBrowser("stored images", (newStage) => {
  it("are listed as they come, with the services that keep them", async () => {
    const stage = await newStage();
    const page = await stage.open("/images");
    await page.getByText("No images yet.").waitFor();

    const { reference } = await push(stage.api, "shop");
    await push(stage.api, "unused");
    await stage.api.createService({ name: "web", image: reference });
    await soon(() => column(page, "Kept for")).toEqual(["web", expect.stringContaining("it expires")]);
    expect(await column(page, "Name")).toEqual(["shop", "unused"]);

    await link(page, "web").click();
    await headline(page).toBe("web");
  });
});
