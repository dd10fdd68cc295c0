import { useEffect, useMemo } from "preact/hooks";
import { navigate, useAddress } from "./navigation/address.ts";
import { placeAt } from "./navigation/places.ts";
import { clientFor, type Login, useLogin } from "./session/login.ts";
import { SessionContext } from "./session/session.ts";
import { LinkChoice } from "./shell/link-choice.tsx";
import { Shell } from "./shell/shell.tsx";
import { SignIn } from "./shell/sign-in.tsx";

export function App() {
  const { login, link, goOnAs, signOut, ...form } = useLogin();
  if (login && link) return <LinkChoice login={login} link={link} goOnAs={goOnAs} signOut={signOut} />;
  return login ? <SignedIn key={login.token} login={login} signOut={signOut} /> : <SignIn {...form} />;
}

function SignedIn({ login, signOut }: { login: Login; signOut(why?: string): void }) {
  const address = useAddress();
  const { cluster = login.identity.cluster ?? "default", place } = placeAt(address.pathname);
  const session = useMemo(
    () => ({ client: clientFor(login.token, cluster), identity: login.identity, signOut }),
    [login, cluster, signOut],
  );

  // `/` means another cluster to each token, so it is no address to share.
  useEffect(() => {
    if (address.pathname === "/") navigate(`/clusters/${cluster}`, { replace: true });
  }, [address.pathname, cluster]);

  return (
    <SessionContext.Provider value={session}>
      <Shell place={place} query={address.searchParams} />
    </SessionContext.Provider>
  );
}
