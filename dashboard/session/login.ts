import { useCallback, useLayoutEffect, useState } from "preact/hooks";
import { ApiError, MusterClient } from "../../client/index.ts";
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

async function loginWith(token: string): Promise<Login> {
  const identity = await clientFor(token).identity();
  if (!allows(identity, "read")) throw new Error(`a ${identity.role} token can't read the cluster`);
  return { token, identity };
}

const hasEnded = ({ token }: Login) =>
  loginWith(token).then(
    () => false,
    (error) => error instanceof ApiError && error.status === 401,
  );

/** What came of a link that was opened by someone who is signed in. */
export type LinkOutcome = { offer: Login } | { refusal: string };

interface State {
  login?: Login | undefined;
  /** Why the user isn't signed in, if that needs saying. */
  refusal?: string | undefined;
  checking?: boolean;
  link?: LinkOutcome;
}

/** A link never replaces a login that works: the user chooses. */
async function stateAfterLink(token: string): Promise<State> {
  const saved = savedLogin();
  const login = saved && !(await hasEnded(saved)) ? saved : undefined;
  try {
    if (!isSecureContext) throw new Error("a link doesn't sign in over plain HTTP");
    const offer = await loginWith(token);
    return login ? { login, link: { offer } } : { login: offer };
  } catch (error) {
    const refusal = messageOf(error);
    return login ? { login, link: { refusal } } : { refusal };
  }
}

export function useLogin() {
  const [state, setState] = useState<State>(() => ({ login: savedLogin() }));

  const settle = useCallback((next: State) => {
    save(next.login);
    setState(next);
  }, []);

  const signOut = useCallback((refusal?: string) => settle({ refusal }), [settle]);

  function signIn(token: string) {
    setState({ checking: true });
    loginWith(token).then(
      (login) => settle({ login }),
      (error) => setState({ refusal: messageOf(error) }),
    );
  }

  useLayoutEffect(() => {
    const followLink = () => {
      const token = takeLinkToken();
      if (token === undefined || token === savedLogin()?.token) return;
      setState({ checking: true });
      void stateAfterLink(token).then(settle);
    };
    const followOtherTabs = () => setState({ login: savedLogin() });
    followLink();
    addEventListener("hashchange", followLink);
    addEventListener("storage", followOtherTabs);
    return () => {
      removeEventListener("hashchange", followLink);
      removeEventListener("storage", followOtherTabs);
    };
  }, [settle]);

  return { ...state, signIn, signOut, goOnAs: (login: Login) => settle({ login }) };
}
