import type { HostFacts } from "../../schemas/protocol/sync.ts";

export interface Clock {
  /** Milliseconds that only go forward, and mean the same to every process of one boot. Never the date. */
  now(): number;
  /** Differs between two boots of a host, and between two copies of the agent's folder. */
  readonly bootId: string;
  /** Returns a way to cancel it. */
  setTimer(delayMs: number, callback: () => void): () => void;
}

export interface Request {
  url: string;
  token: string;
  body: unknown;
  /** Fail after this long with nothing received. */
  timeoutMs: number;
  /** For a request that isn't repeated: workerd may close an idle connection just as it is used. */
  newConnection?: boolean | undefined;
}

export interface Refusal {
  status: number;
  retryAfterMs?: number | undefined;
}

export interface SocketRequest extends Omit<Request, "body"> {
  onOpen(): void;
  onText(text: string): void;
  /** Also when it never opened. */
  onClose(why: string, refusal?: Refusal): void;
}

export interface Socket {
  send(text: string): void;
  /** Nothing more is heard of it after this. */
  close(): void;
}

export interface Transport {
  /** Opens a WebSocket. */
  connect(request: SocketRequest): Socket;
  /** Rejects when no answer came. Any answer, whatever its status, resolves. */
  post(request: Request): Promise<{ status: number; text: string; retryAfterMs?: number | undefined }>;
}

/** Small named files. A write replaces the whole file or nothing. */
export interface Disk {
  /** Where a file is, for messages. */
  locate(name: string): string;
  read(name: string): string | undefined;
  /** With `durable`, it has reached the medium when this returns. */
  write(name: string, text: string, durable: boolean): void;
  remove(name: string): void;
}

export type Log = (level: "info" | "warn" | "error", message: string, fields?: Record<string, string>) => void;

/** What the agent is given of its host. A real one supplies it, and so does the simulator. */
export interface Platform {
  clock: Clock;
  /** From 0 up to 1, for jitter. */
  random(): number;
  /** Lower-case hex that nobody can guess. */
  randomId(): string;
  transport: Transport;
  disk: Disk;
  log: Log;
  describeHost(): Pick<HostFacts, "platform" | "capacity" | "address">;
  /** This host's end of its last connection to the control plane. */
  localAddress?(): string | undefined;
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));
