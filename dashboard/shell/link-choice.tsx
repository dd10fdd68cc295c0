import { Refusal } from "../actions/action.tsx";
import { Logo } from "../parts/logo.tsx";
import type { LinkOutcome, Login } from "../session/login.ts";

interface Props {
  login: Login;
  link: LinkOutcome;
  goOnAs(login: Login): void;
  signOut(): void;
}

const describe = ({ identity: { role, cluster } }: Login) =>
  `${role === "admin" ? "an" : "a"} ${role} token for ${cluster ? `cluster ${cluster}` : "every cluster"}`;

/** For someone who opens a sign-in link while signed in. */
export const LinkChoice = ({ login, link, goOnAs, signOut }: Props) => (
  <main class="sign-in">
    <h1>
      <Logo /> Muster
    </h1>
    {"offer" in link ? (
      <p>This link signs in with {describe(link.offer)}, in every tab.</p>
    ) : (
      <Refusal text={`this link didn't sign in: ${link.refusal}`} />
    )}
    <p>You are still signed in with {describe(login)}.</p>
    <div class="actions">
      <button type="button" class="primary" onClick={() => goOnAs(login)}>
        Stay signed in
      </button>
      {"offer" in link ? (
        <button type="button" onClick={() => goOnAs(link.offer)}>
          Use the link's token
        </button>
      ) : (
        <button type="button" onClick={() => signOut()}>
          Sign out
        </button>
      )}
    </div>
  </main>
);
