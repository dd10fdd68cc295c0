import type { IssuedCertificate } from "../../../schemas/protocol/ingress.ts";

/** Here a certificate's "PEM" is this, as JSON. */
export interface Certificate {
  /** It may be a wildcard. */
  host: string;
  issuer: string;
  expiresAt: number;
  key: string;
}

export const covers = ({ host: named }: Certificate, host: string) =>
  named === host || named === host.replace(/^[^.]+/, "*");

export function readCertificate(pem: string, host: string): IssuedCertificate {
  if (!pem.startsWith("{")) throw new Error("it has no certificate");
  const certificate: Certificate = JSON.parse(pem);
  if (!covers(certificate, host)) throw new Error(`it is for ${certificate.host}, and not for ${host}`);
  return { pem, issuer: certificate.issuer, expiresAt: certificate.expiresAt };
}
