import { expect, it } from "vitest";
import { isLocal, parseAddress } from "./address.ts";

it.each([
  ["unix:///run/user/1000/docker.sock", { socketPath: "/run/user/1000/docker.sock" }, true],
  ["tcp://127.0.0.1:4243", { host: "127.0.0.1", port: 4243 }, true],
  ["tcp://[::1]:2375/", { host: "::1", port: 2375 }, true],
  ["tcp://engine.example.com", { host: "engine.example.com", port: 2375 }, false],
])("reads %s", (dockerHost, address, local) => {
  expect(parseAddress(dockerHost)).toEqual(address);
  expect(isLocal(address)).toBe(local);
});

it.each(["ssh://me@host", "unix://", "tcp://", "tcp://host:99999", "/plain/path"])("refuses %s", (dockerHost) => {
  expect(() => parseAddress(dockerHost)).toThrow("DOCKER_HOST must be unix://PATH or tcp://HOST:PORT");
});
