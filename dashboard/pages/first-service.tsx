import { Command, inCluster } from "../parts/command.tsx";
import { Section } from "../parts/layout.tsx";
import { useSession } from "../session/session.ts";

export function FirstService() {
  const { client } = useSession();
  return (
    <Section title="Run a service">
      <div class="step">
        <p>Nothing runs yet. This starts a web server on every node, and on each that joins later.</p>
        <Command line={`muster service create${inCluster(client.cluster)} --name web --mode global nginx`} />
      </div>
    </Section>
  );
}
