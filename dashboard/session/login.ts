import { useCallback, useLayoutEffect, useState } from "preact/hooks";
import { MusterClient } from "../../client/index.ts";
import type { Identity } from "../../schemas/api/token.ts";
import { navigate } from "../navigation/address.ts";
import { messageOf } from "../text/words.ts";
import { allows } from "./session.ts";

export interface Login {
  token: string;
  identity: Identity;
}

const STORAGE_KEY = "muster.login";

/** Over plain HTTP, the sign-in form has asked for consent before a token gets here. */
export const clientFor = (token: string, cluster?: string) =>
  new MusterClient({ url: location.origin, token, cluster, insecure: true });

function savedLogin(): Login | undefined {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

function save(login: Login | undefined): void {
  try {
    if (login) localStorage.setItem(STORAGE_KEY, JSON.stringify(login));
    else localStorage.removeItem(STORAGE_KEY);
  } catch {
    // Where storage is turned off, a login lasts as long as its page.
  }
}

/** A sign-in link has its token in the fragment, which a browser sends to nobody. It must not stay to be shared. */
function takeLinkToken(): string | undefined {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return undefined;
  navigate(location.pathname + location.search, { replace: true });
  return token;
}

interface State {
  login?: Login | undefined;
  /** Why the user isn't signed in, if that needs saying. */
  refusal?: string | undefined;
  checking?: boolean;
}

export function useLogin() {
  const [state, setState] = useState<State>(() => ({ login: savedLogin() }));

  const signIn = useCallback(async (token: string) => {
    setState({ checking: true });
    try {
      const identity = await clientFor(token).identity();
      if (!allows(identity, "read")) throw new Error(`a ${identity.role} token can't read the cluster`);
      save({ token, identity });
      setState({ login: { token, identity } });
    } catch (error) {
      setState({ refusal: messageOf(error) });
    }
  }, []);

  const signOut = useCallback((refusal?: string) => {
    save(undefined);
    setState({ refusal });
  }, []);

  useLayoutEffect(() => {
    const followLink = () => {
      const token = takeLinkToken();
      if (token === undefined) return;
      if (isSecureContext) void signIn(token);
      else setState({ refusal: "a link doesn't sign in over plain HTTP" });
    };
    const followOtherTabs = () => setState({ login: savedLogin() });
    followLink();
    addEventListener("hashchange", followLink);
    addEventListener("storage", followOtherTabs);
    return () => {
      removeEventListener("hashchange", followLink);
      removeEventListener("storage", followOtherTabs);
    };
  }, [signIn]);

  return { ...state, signIn, signOut };
}
