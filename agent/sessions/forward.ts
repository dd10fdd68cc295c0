import { LIMITS } from "../../schemas/primitives/limits.ts";
import type { Link } from "../../streams/link.ts";
import { splice } from "../host/splice.ts";
import { messageOf } from "../platform/platform.ts";
import type { FoundTask } from "./target.ts";

/** Each stream that the client opens is a connection to the port. They all end with the session. */
export function serveForward(link: Link, { access, target }: FoundTask, port: number): void {
  const dial = access.dialer(target, port, link.signal);
  link.onStream = (stream) => {
    if (link.streamCount > LIMITS.forwardedConnections)
      return stream.reset(`a forward carries at most ${LIMITS.forwardedConnections} connections at once`);
    dial().then(
      (socket) => splice(socket, stream).catch(() => {}),
      (error: unknown) => stream.reset(messageOf(error)),
    );
  };
  link.send({ type: "ready" });
}
