import type { Token, TokenCreate } from "../../../schemas/api/token.ts";
import { toMs } from "../../../schemas/primitives/duration.ts";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { RequestError } from "../../common/request-error.ts";
import { timestamp } from "../../core/primitives/format.ts";
import type { TokenRecord } from "../../core/state/records.ts";
import type { State } from "../../core/state/state.ts";
import { type Context, checkLimit } from "./context.ts";

const tokenView = (state: State, { id, role, name, createdAt, expiresAt }: TokenRecord): Token => ({
  id,
  role,
  name: name ?? null,
  createdAt: state.wallClock.timestamp(createdAt),
  expiresAt: expiresAt === undefined ? null : timestamp(expiresAt),
});

const unexpired = ({ state, now }: Context) =>
  [...state.tokens.values()].filter(({ expiresAt = Infinity }) => expiresAt > state.wallClock.at(now));

export const tokenOperations = {
  listTokens: (context: Context) =>
    unexpired(context)
      .sort((a, b) => a.createdAt - b.createdAt)
      .map((token) => tokenView(context.state, token)),

  /** Records a token. The Worker, which alone has the key, then signs it. */
  createToken(context: Context, { role, name, expiresIn, keyId }: TokenCreate & { keyId: string }) {
    const { state, now } = context;
    const kept = new Set(unexpired(context));
    checkLimit(kept.size + 1, LIMITS.tokens, "tokens in a cluster");
    for (const token of [...state.tokens.values()]) if (!kept.has(token)) state.putPlain("tokens", token.id, undefined);

    // A token states its expiry in whole seconds.
    const expiresAt =
      expiresIn === undefined ? undefined : Math.ceil((state.wallClock.at(now) + toMs(expiresIn)) / 1_000) * 1_000;
    const token = { id: state.drawId(), role, name, createdAt: now, expiresAt, keyId };
    state.putPlain("tokens", token.id, token);
    state.journal.log({ type: "token.created", message: `${role} token ${token.id} was created` });
    return { clusterId: state.cluster.id, token: tokenView(state, token) };
  },

  removeToken({ state }: Context, { id }: { id: string }) {
    const token = state.tokens.get(id);
    if (!token) throw new RequestError("not_found", `there is no token ${id} in cluster ${state.cluster.name}`);
    state.putPlain("tokens", id, undefined);
    state.journal.log({ type: "token.removed", message: `${token.role} token ${id} was revoked` });
  },
};
