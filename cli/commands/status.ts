import { connect } from "../connection/connection.ts";
import { EXIT } from "../system/failure.ts";
import { showReport } from "../views/report.ts";
import { statusLines } from "../views/status.ts";
import { watchCommand } from "./command.ts";

export const statusCommand = () =>
  watchCommand("status", "Say what is wrong, and exit with 1 if anything is", [
    "muster status",
    "muster status --watch",
  ]).action((options, self) => {
    const client = connect(self);
    async function read() {
      const status = await client.getStatus();
      process.exitCode = status.healthy ? EXIT.done : EXIT.failed;
      return { value: status, lines: statusLines(status), warnings: [] };
    }
    return showReport(client, read, options);
  });
