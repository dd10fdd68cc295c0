import { expect, it } from "vitest";
import { aCluster } from "../client.fixture.ts";
import { listed } from "./paging.ts";

it("gives a caller that asks for no page the whole list, however many pages that takes", async () => {
  const cluster = await aCluster();
  await cluster.deploy({ name: "web", replicas: 9_000 });
  for (const route of ["/tasks", "/services/web/tasks"]) {
    const { body, headers } = await cluster.api("GET", route);
    expect(body.map(({ slot }) => slot)).toEqual(Array.from({ length: 9_000 }, (_, index) => index + 1));
    expect(headers.get("link")).toBeNull();
  }
});

it("fetches a page only when the last has been read, and leaves the array open if that fails", async () => {
  const pages = [
    { items: [1], next: "a" },
    { items: [], next: "b" },
    { items: [2], next: "c" },
  ];
  const response = await listed({}, {}, async () => pages.shift() ?? Promise.reject(new Error("restarting")));
  expect(pages).toHaveLength(2);
  let text = "";
  const read = async () => {
    for await (const bytes of response.body) text += new TextDecoder().decode(bytes);
  };
  await expect(read()).rejects.toThrow("restarting");
  expect(text).toBe("[1,2");
});
