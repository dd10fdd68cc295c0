import { expect, it } from "vitest";
import { MISDIRECTED, NO_CA, PROXY_NODE } from "./proxy-node.ts";
import { button, column, confirm, describeInBrowser, dialogText, goTo, headline, link, region, soon } from "./stage.ts";

describeInBrowser("the ingress", (newStage) => {
  it("says how to start it, and then how each domain and proxy stands", async () => {
    const stage = await newStage();
    await stage.fakeNode("a", PROXY_NODE);
    const page = await stage.open("/ingress");
    expect(await region(page, "Ingress is off").innerText()).toContain(
      `ingress enable --cluster ${stage.cluster.name}`,
    );

    await stage.api.ingress.enable({ acmeDirectory: NO_CA });
    const domains = [{ host: "shop.example", path: "/api" }, { host: "wrong.example" }];
    await stage.api.createService({ name: "web", image: "web:1", ports: [{ target: 80 }], domains });
    const labels = { "traefik.enable": "true", "traefik.http.routers.r.rule": "Host(`shop.example`)" };
    await stage.api.createService({ name: "rival", image: "web:1", ports: [{ target: 80 }], labels });
    await soon(() => column(region(page, "Domains"), "State")).toEqual(["failing", "ready"]);
    expect(await column(page, "Issuer")).toEqual(["–", "Test CA"]);
    expect(await column(region(page, "Domains"), "Reason")).toEqual([expect.stringContaining(MISDIRECTED), ""]);
    expect(await link(page, "shop.example/api").getAttribute("href")).toBe("https://shop.example/api");
    expect(await column(region(page, "Proxies"), "Address")).toEqual(["192.0.2.1"]);
    await soon(() => column(region(page, "Problems with labels"), "Service")).toContain("rival");

    await link(page, "web").first().click();
    await headline(page).toBe("web");
    expect(await column(region(page, "Domains"), "Domain")).toEqual(["shop.example/api", "wrong.example"]);
    await goTo(page, "Overview");
    await link(page, "domain wrong.example is failing").click();
    await headline(page).toBe("Ingress");
  });

  it("warns about DNS before and after a proxy's node is drained", async () => {
    const stage = await newStage();
    await stage.fakeNode("a", PROXY_NODE);
    await stage.api.ingress.enable({ acmeDirectory: NO_CA });
    const page = await stage.open("/nodes/a");
    await button(page, "Drain").click();
    await dialogText(page).toContain("out of DNS");
    await confirm(page, "Drain");
    await soon(() => region(page, "Drain").innerText()).toContain("out of DNS");
  });
});
