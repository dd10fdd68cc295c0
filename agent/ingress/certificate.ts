import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import type { IssuedCertificate } from "../../schemas/protocol/ingress.ts";
import { isWildcard } from "../../schemas/spec/domain-text.ts";

const BLOCK = /-----BEGIN ([A-Z ]+)-----.*?-----END \1-----/gs;
const HOW = "it must hold the chain and the key as PEM, as `cat fullchain.pem privkey.pem` gives them";

function parse<T>(what: string, read: () => T): T {
  try {
    return read();
  } catch {
    throw new Error(`${what} is damaged`);
  }
}

function keyIn(blocks: string[]): KeyObject {
  const [key, ...more] = blocks.filter((block) => block.endsWith("PRIVATE KEY-----"));
  if (key === undefined) throw new Error(`it has no private key: ${HOW}`);
  if (more.length > 0) throw new Error("it has more than one private key");
  if (/ENCRYPTED[ \r\n]/.test(key)) throw new Error("its key has a passphrase, which `openssl pkey -in KEY` takes off");
  return parse("its key", () => createPrivateKey(key));
}

function covers(certificate: X509Certificate, host: string): boolean {
  if (isWildcard(host)) return certificate.subjectAltName?.toLowerCase().split(", ").includes(`dns:${host}`) ?? false;
  return certificate.checkHost(host, { subject: "never", partialWildcards: false }) !== undefined;
}

/** Checks that a chain and a key, in any order, can serve a host, and writes them as Traefik wants them. */
export function readCertificate(file: Uint8Array, host: string): IssuedCertificate {
  const blocks =
    new TextDecoder()
      .decode(file)
      .replace(/^[ \t]+/gm, "")
      .match(BLOCK) ?? [];
  const chain = blocks
    .filter((block) => block.endsWith("END CERTIFICATE-----"))
    .map((block) => parse("a certificate in it", () => new X509Certificate(block)));
  if (chain.length === 0) throw new Error(`it has no certificate: ${HOW}`);
  const key = keyIn(blocks);
  const leaf = chain.find((certificate) => certificate.checkPrivateKey(key));
  if (!leaf) throw new Error("its key isn't that of its certificate");
  if (!covers(leaf, host))
    throw new Error(`it is for ${leaf.subjectAltName?.replaceAll("DNS:", "") ?? "no host"}, and not for ${host}`);
  const certificates = [leaf, ...chain.filter((one) => one.fingerprint256 !== leaf.fingerprint256)];
  const pem = certificates.join("") + key.export({ type: "pkcs8", format: "pem" });
  if (pem.length > LIMITS.certificateBytes) throw new Error(`it is over ${LIMITS.certificateBytes} bytes`);
  const issuer = /^CN=(.*)$/m.exec(leaf.issuer ?? "")?.[1] ?? "an unnamed CA";
  return { pem, issuer: issuer.slice(0, LIMITS.keyLength), expiresAt: Date.parse(leaf.validTo) };
}
