import { expect, it } from "vitest";
import { blockedPort, unreachable } from "./errors.ts";

it.each([
  "Bind for 0.0.0.0:8080 failed: port is already allocated",
  "Error starting userland proxy: listen tcp6 [::]:8080: bind: address already in use",
  "failed to bind host port for 0.0.0.0:8080:172.17.0.2:80/tcp: address already in use",
  "failed to bind host port 0.0.0.0:8080/tcp: address already in use",
  "cannot listen on the TCP port: listen tcp4 :8080: bind: address already in use",
])("finds the host port in: %s", (message) => {
  expect(blockedPort(message, [80, 172, 8080])).toBe(8080);
});

it("blames no port for other failures", () => {
  expect(blockedPort("listen tcp4 192.0.2.1:8080: bind: cannot assign requested address", [8080])).toBeUndefined();
});

it("says how to get permission", () => {
  expect(unreachable("unix:///x", { code: "EACCES" }).message).toMatch(/permission denied; .*docker group/);
});
