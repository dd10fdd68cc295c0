import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import type { Stream } from "../../streams/stream.ts";

/**
 * Joins a TCP connection to a stream. Each direction ends by itself, and a failure on either side resets the other.
 * Rejects with the stream's failure, or the socket's.
 */
export async function splice(socket: Socket, stream: Stream): Promise<void> {
  // A plain loop over a socket destroys it at the end of its input, when it may have much still to send.
  const input = socket.iterator({ destroyOnReturn: false });
  try {
    await Promise.all([stream.pipeFrom(input), pipeline(stream, socket)]);
  } catch (error) {
    stream.reset();
    throw error;
  } finally {
    socket.destroy();
  }
}
