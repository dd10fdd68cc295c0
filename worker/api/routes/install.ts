// Serves the agent, its checksum and the script that installs it. They are the same for everyone, so they need no
// token, and nothing of a request enters a script that is run as root.
import downloads from "../../../dist/downloads.json";
import { router } from "../http/route.ts";

const HEADERS = {
  "Content-Type": "text/plain; charset=utf-8",
  // A cache could pair one version's agent with another's checksum.
  "Cache-Control": "no-store",
  "X-Content-Type-Options": "nosniff",
};

export const installRoutes = router();

for (const [name, text] of Object.entries(downloads)) installRoutes.get(`/${name}`, (c) => c.body(text, 200, HEADERS));
