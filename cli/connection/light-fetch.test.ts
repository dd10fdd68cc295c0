import { once } from "node:events";
import { createServer } from "node:http";
import { expect, it, onTestFinished } from "vitest";
import { VERSION } from "../../schemas/primitives/version.ts";
import { lightFetch } from "./light-fetch.ts";

it("names the CLI in every request", async () => {
  const server = createServer((request, response) => response.end(request.headers["user-agent"]));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const response = await lightFetch(new URL(`http://127.0.0.1:${server.address().port}`), {
    method: "GET",
    headers: {},
  });
  expect(await response.text()).toBe(`muster/${VERSION} (cli)`);
});
