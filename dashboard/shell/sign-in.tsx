import { useEffect } from "preact/hooks";
import { onSubmit } from "../parts/forms.ts";
import { Logo } from "../parts/logo.tsx";
import { Reason } from "../parts/text.tsx";
import { sentence } from "../text/words.ts";

interface Props {
  signIn(token: string): void;
  refusal?: string | undefined;
  checking?: boolean;
}

export function SignIn({ signIn, refusal, checking = false }: Props) {
  useEffect(() => {
    document.title = "Sign in · Muster";
  }, []);
  return (
    <main class="sign-in">
      <h1>
        <Logo /> Muster
      </h1>
      {/* POST, so that even a submission that the script misses puts no token in the address. */}
      <form method="post" onSubmit={onSubmit((field) => signIn(field("token")))}>
        <label>
          Token
          <input name="token" type="password" autocomplete="current-password" required />
        </label>
        {!isSecureContext && (
          <label class="choice">
            <input type="checkbox" required />
            Send it over plain HTTP, where anyone on the network can read it
          </label>
        )}
        {refusal && (
          <p class="refusal" role="alert">
            <Reason text={sentence(refusal)} />
          </p>
        )}
        <button type="submit" class="primary" disabled={checking}>
          Sign in
        </button>
      </form>
      <p class="quiet">
        Use the admin token, or make one that can only look: <code>muster token create --role read</code>
      </p>
    </main>
  );
}
