import { X509Certificate } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { afterAll, expect, it } from "vitest";
import { IngressSettings } from "../../schemas/api/ingress.ts";
import { readAcmeCa } from "./acme-ca.ts";

const folder = mkdtempSync(join(tmpdir(), "muster-test-"));
afterAll(() => rmSync(folder, { recursive: true }));

function read(content: string | Uint8Array): string {
  writeFileSync(join(folder, "ca.pem"), content);
  return readAcmeCa(join(folder, "ca.pem"));
}

const roots = rootCertificates.slice(0, 2).map((pem) => new X509Certificate(pem));
const PEM = roots.join("");
const KEY = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n";

it.each([
  ["with a mark and CRLF", `\uFEFF${PEM.replaceAll("\n", "\r\n")}`],
  ["as UTF-16", Buffer.from(`\uFEFF${PEM}`, "utf16le")],
  ["with text and a key around", `subject=CN = Zoë\n${roots.join(`\n${KEY}`)}the end`],
  ["with no final newline", PEM.trimEnd()],
  ["indented, as in a manifest", PEM.replace(/^/gm, "    ")],
])("reads certificates saved %s", (_how, content) => {
  expect(IngressSettings.parse({ acmeCa: read(content) })).toEqual({ acmeCa: PEM });
});

it.each([
  [KEY, "ca.pem holds no certificate"],
  [PEM.slice(0, -200), "certificate 2 in"],
  [roots[0].raw, "ca.pem is DER"],
  [rootCertificates.join("\n"), "give only the CA's root"],
])("says what is wrong with file %#", (content, message) => {
  expect(() => read(content)).toThrow(message);
});

it("names a file that isn't there", () => {
  expect(() => readAcmeCa(join(folder, "absent"))).toThrow("absent: can't read it: there is no such file");
});
