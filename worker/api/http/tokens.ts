import { JWTExpired } from "jose/errors";
import { SignJWT } from "jose/jwt/sign";
import { jwtVerify } from "jose/jwt/verify";
import * as z from "zod";
import { Role } from "../../../schemas/api/token.ts";
import { Id, Name } from "../../../schemas/primitives/text.ts";
import { digest, type Keyring } from "../../keys/keyring.ts";
import { type Grant, RequestError } from "../../objects/index.ts";

const MAX_TOKEN_LENGTH = 1_024;

/** A token is a JWT, signed with HS256, whose header names its key. */
const Claims = z.object({ cluster: Name, cid: Id, role: Role, sub: Id });

export function signToken({ keys: [key] }: Keyring, grant: Grant, expiresAt?: string | null): Promise<string> {
  const claims: z.infer<typeof Claims> = {
    cluster: grant.cluster,
    cid: grant.clusterId,
    role: grant.role,
    sub: grant.subject,
  };
  const token = new SignJWT(claims).setProtectedHeader({ alg: "HS256", kid: key.id });
  return (expiresAt ? token.setExpirationTime(new Date(expiresAt)) : token).sign(key.signing);
}

/** No grant means MUSTER_ADMIN_TOKEN. This touches no object, so a forged token wakes and creates nothing. */
export async function verifyToken(keyring: Keyring, token: string): Promise<{ grant?: Grant; keyId: string }> {
  const invalid = () =>
    new RequestError("unauthorized", "the token isn't valid here: it is damaged, or its key is gone");
  if (token.length > MAX_TOKEN_LENGTH) throw invalid();
  if (crypto.subtle.timingSafeEqual(await digest(token), keyring.adminDigest)) return { keyId: "" };
  const keyNamed = ({ kid }: { kid?: string }) => {
    const key = keyring.keys.find(({ id }) => id === kid);
    if (!key) throw invalid();
    return key.signing;
  };
  try {
    const { payload, protectedHeader } = await jwtVerify(token, keyNamed, { algorithms: ["HS256"] });
    const { cluster, cid, role, sub } = Claims.parse(payload);
    return {
      grant: { cluster, clusterId: cid, role, subject: sub },
      keyId: protectedHeader.kid ?? "",
    };
  } catch (error) {
    throw error instanceof JWTExpired ? new RequestError("unauthorized", "the token has expired") : invalid();
  }
}
