const UNTRUSTED = [
  "DEPTH_ZERO_SELF_SIGNED_CERT",
  "SELF_SIGNED_CERT_IN_CHAIN",
  "UNABLE_TO_GET_ISSUER_CERT",
  "UNABLE_TO_GET_ISSUER_CERT_LOCALLY",
  "UNABLE_TO_VERIFY_LEAF_SIGNATURE",
  "CERT_SIGNATURE_FAILURE",
];

/** What went wrong in one of Node's TLS handshakes, and what mends it. Undefined for any other error. */
export function explainTlsFailure(error: Error): string | undefined {
  const { code = "", host, cert } = error as { code?: string; host?: string; cert?: { subjectaltname?: string } };
  if (UNTRUSTED.includes(code)) {
    return "its certificate isn't from a trusted CA. For a private CA, set NODE_EXTRA_CA_CERTS to the CA's PEM file";
  }
  if (code === "CERT_HAS_EXPIRED") return "its certificate has expired: renew it, or correct this machine's clock";
  if (code === "CERT_NOT_YET_VALID") return "its certificate isn't valid yet: check this machine's clock";
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
    const names = cert?.subjectaltname?.replace(/(?:DNS|IP Address):/g, "") ?? "another name";
    return `its certificate is for ${names}, not ${host}: use a name that it has, or issue a new one`;
  }
  return /wrong version number|packet length too long/.test(error.message)
    ? "it doesn't speak TLS: check the URL's scheme and port"
    : undefined;
}
