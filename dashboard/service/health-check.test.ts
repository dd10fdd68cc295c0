import { expect, it } from "vitest";
import type { ServiceSpec } from "../../schemas/spec/service-spec.ts";
import { healthCheckInWords } from "./health-check.ts";

it.each<[ServiceSpec["healthcheck"], string | undefined]>([
  [undefined, undefined],
  [{ disable: true }, "Off, even if the image has one"],
  [{ retries: 1 }, "The image's own; restarts after 1 failure"],
  [{ tcp: { port: "db" }, startPeriod: "1m" }, "TCP connection to port db; has 1m to start"],
  [{ command: ["sh", "-c", "test -f /up"] }, 'Runs sh -c "test -f /up"'],
  [
    { http: { port: 80, path: "/healthz" }, interval: "5s", timeout: "1s", retries: 3 },
    "HTTP GET /healthz on port 80, every 5s, with 1s to answer; restarts after 3 failures in a row",
  ],
])("puts %j in words", (healthcheck, words) => {
  expect(healthCheckInWords({ healthcheck })).toBe(words);
});
