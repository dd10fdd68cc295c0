import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { isIP } from "node:net";
import { connect, type DetailedPeerCertificate } from "node:tls";
import { certificatesIn } from "../server/certificates.ts";
import { readIfPresent } from "../system/files.ts";

/** The line is one argument to a shell or to ssh, and the certificates are one variable in it. */
const MAX_CA_CHARACTERS = 16_384;
const HANDSHAKE_TIMEOUT_MS = 5_000;

/** The certificates in a file, and nothing else that it may hold, such as a key. */
export function readCa(path: string): string {
  const pem = certificatesIn(path).join("");
  if (pem.length <= MAX_CA_CHARACTERS) return pem;
  throw new Error(`${path} has over ${MAX_CA_CHARACTERS} characters of certificates: give only the private CA's`);
}

/** The CA that vouches for the control plane, if this machine has it from NODE_EXTRA_CA_CERTS. */
export async function caInUse(url: string): Promise<string | undefined> {
  const { protocol, hostname, port } = new URL(url);
  const { NODE_EXTRA_CA_CERTS } = process.env;
  if (protocol !== "https:" || !NODE_EXTRA_CA_CERTS) return undefined;
  const host = hostname.replace(/^\[|\]$/g, "");
  const ca = readIfPresent(NODE_EXTRA_CA_CERTS) ?? [];
  const socket = connect({ host, port: Number(port || 443), ca, ...(isIP(host) === 0 && { servername: host }) });
  try {
    await once(socket, "secureConnect", { signal: AbortSignal.timeout(HANDSHAKE_TIMEOUT_MS) });
    return new X509Certificate(rootOf(socket.getPeerCertificate(true)).raw).toString();
  } catch {
    // Either a public CA vouches for it, or the request that follows will say what is wrong.
    return undefined;
  } finally {
    socket.destroy();
  }
}

function rootOf(certificate: DetailedPeerCertificate): DetailedPeerCertificate {
  const issuer: DetailedPeerCertificate | undefined = certificate.issuerCertificate;
  return issuer && issuer !== certificate ? rootOf(issuer) : certificate;
}
