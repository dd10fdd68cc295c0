import { useState } from "preact/hooks";
import { isLoopback } from "../../schemas/primitives/url.ts";
import { Action } from "../actions/action.tsx";
import { Command, inCluster } from "../parts/command.tsx";
import { Section } from "../parts/layout.tsx";
import { useSession } from "../session/session.ts";

/** A line that has its token stays, wanted or not: the token is shown only once, and more hosts may need it. */
export function AddHost({ isWanted }: { isWanted: boolean }) {
  const { client } = useSession();
  const [token, setToken] = useState<string>();
  const createToken = async () => {
    const created = await client.createToken({ role: "join", name: "dashboard", expiresIn: "1h" });
    setToken(created.token);
  };
  if (!isWanted && !token) return null;
  const insecure = isSecureContext ? "" : " --insecure";
  const download = `{ curl -fsSL ${client.url}/install.sh || echo exit 1; }`;
  return (
    <Section title="Add a host">
      <div class="step">
        <p>Run this on any Linux host with Node 20, and Docker or Podman. It appears here as soon as it checks in.</p>
        <Command line={`${download} | MUSTER_TOKEN=${token ?? "JOIN_TOKEN"} sh -s -- --url ${client.url}${insecure}`} />
        {isLoopback(location.hostname) && (
          <p class="caution">
            Only this machine can reach {location.hostname}. For another host, open the dashboard at an address that the
            host can reach.
          </p>
        )}
        {token ? (
          <p class="quiet">This token adds any number of hosts for an hour, and is shown only now.</p>
        ) : (
          <>
            <p class="quiet">
              An admin gets this line, with a token and any private CA, from{" "}
              <code>muster node add{inCluster(client.cluster)}</code>
            </p>
            <Action verb="Create a join token" subject={`for ${client.cluster}`} needs="admin" perform={createToken}>
              <p>For an hour, whoever has it can add hosts, which are then given this cluster's tasks.</p>
            </Action>
          </>
        )}
      </div>
    </Section>
  );
}
