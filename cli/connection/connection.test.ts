import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeEach, expect, it, vi } from "vitest";
import { resolveConnection } from "./connection.ts";
import { recordFolder, saveRecord } from "./dev-record.ts";
import { loginPath, saveLogin } from "./saved-login.ts";

const SAVED = { url: "https://saved.test", token: "saved-token", cluster: "prod", insecure: true };
const DEV = { url: "http://127.0.0.1:1234", token: "dev-token", folder: "/nonexistent" };

let stderr = "";

beforeEach(() => {
  const home = mkdtempSync(join(tmpdir(), "muster-test-"));
  vi.stubEnv("XDG_CONFIG_HOME", home);
  for (const name of ["URL", "TOKEN", "CLUSTER", "INSECURE"]) vi.stubEnv(`MUSTER_${name}`, "");
  stderr = "";
  vi.spyOn(process.stderr, "write").mockImplementation((text) => {
    stderr += text;
    return true;
  });
  return () => {
    vi.restoreAllMocks().unstubAllEnvs();
    rmSync(home, { recursive: true });
  };
});

it("says how to connect when nothing is set", () => {
  expect(() => resolveConnection({})).toThrow("muster login");
});

it("uses the saved login, which only its owner can read", () => {
  saveLogin(SAVED);
  expect(resolveConnection({})).toEqual(SAVED);
  expect(statSync(loginPath()).mode & 0o777).toBe(0o600);
});

it("prefers flags to the environment, and that to the saved login, field by field", () => {
  saveLogin(SAVED);
  vi.stubEnv("MUSTER_TOKEN", "env-token").stubEnv("MUSTER_CLUSTER", "env").stubEnv("MUSTER_INSECURE", "0");
  expect(resolveConnection({ cluster: "flag" })).toEqual({
    url: SAVED.url,
    token: "env-token",
    cluster: "flag",
    insecure: false,
  });
});

it("offers a stored token only to its own URL", () => {
  saveLogin(SAVED);
  saveRecord(DEV);
  expect(resolveConnection({ url: "https://SAVED.test:443/" }).token).toBe("saved-token");
  expect(resolveConnection({ url: DEV.url }).token).toBe("dev-token");
  for (const url of ["https://other.test", "http://saved.test", "https://saved.test/other"]) {
    expect(() => resolveConnection({ url })).toThrow(`no token for ${url}`);
  }
});

it("lends no saved setting to another control plane", () => {
  saveLogin(SAVED);
  expect(resolveConnection({ url: "http://other.test", token: "t" })).toMatchObject({
    cluster: "default",
    insecure: false,
  });
});

it("prefers a running dev cluster, and says so when that shadows a login", () => {
  saveRecord(DEV);
  expect(resolveConnection({}).token).toBe("dev-token");
  expect(stderr).toBe("");

  saveLogin(SAVED);
  expect(resolveConnection({})).toMatchObject({ url: DEV.url, cluster: "default" });
  expect(stderr).toContain("not your saved login");
});

it("ignores a dev cluster whose pid now belongs to another process", () => {
  saveLogin(SAVED);
  saveRecord(DEV);
  const path = join(recordFolder(), "cluster.json");
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), pid: 1 }));
  expect(resolveConnection({})).toEqual(SAVED);
});

it.each(["", "{", "null", "[]", '{"url": 1, "token": "t"}'])("calls the login %j damaged, if it is needed", (json) => {
  saveLogin(SAVED);
  writeFileSync(loginPath(), json);
  expect(() => resolveConnection({})).toThrow(`${loginPath()} is damaged`);
  expect(resolveConnection({ url: "https://other.test", token: "t" }).token).toBe("t");
});
