// Runs inside workerd, wrapped round the built Worker, so the product needn't count anything itself.

/** One entry into a cluster's object: a request, an alarm, a socket's event or a timer. */
export interface Call {
  kind: string;
  /** Until it returned; a held request's wait is left out. */
  ms: number;
  rowsRead: number;
  rowsWritten: number;
  /** It was the first since the object's memory was lost. */
  cold: boolean;
  /** The nodes that it marked down. */
  downs: string[];
}

/** All that has happened since the last reading. */
export interface Reading {
  calls: Call[];
  workerRequests: number;
  /** With a request or a timer pending, which is when the object can't hibernate. */
  awakeMs: number;
}

type Method = (this: unknown, ...args: unknown[]) => unknown;
type Methods = Record<string, Method>;
type Cursor = { rowsRead: number; rowsWritten: number };
type ObjectClass = new (context: { storage: { sql: object } }, env: unknown) => object;

let reading: Reading = { calls: [], workerRequests: 0, awakeMs: 0 };
let current: { cursors: Cursor[]; downs: string[] } | undefined;
let isCold = false;
let pending = 0;
let countedUntil = 0;

function addPending(change: number): void {
  const now = performance.now();
  if (pending > 0) reading.awakeMs += now - countedUntil;
  countedUntil = now;
  pending += change;
}

function record(kind: string, work: () => unknown): unknown {
  const [cold, began] = [isCold, performance.now()];
  const cursors: Cursor[] = [];
  const downs: string[] = [];
  current = { cursors, downs };
  isCold = false;
  addPending(1);
  let result: unknown;
  try {
    result = work();
    return result;
  } finally {
    current = undefined;
    const rows = (field: keyof Cursor) => cursors.reduce((sum, cursor) => sum + cursor[field], 0);
    const ms = performance.now() - began;
    reading.calls.push({ kind, ms, rowsRead: rows("rowsRead"), rowsWritten: rows("rowsWritten"), cold, downs });
    const done = () => addPending(-1);
    if (result instanceof Promise) result.then(done, done);
    else done();
  }
}

function intercept(owner: object, name: string, context: (proceed: () => unknown, args: unknown[]) => unknown): void {
  const original = (owner as Methods)[name] as Method;
  (owner as Methods)[name] = function (...args) {
    return context(() => original.apply(this, args), args);
  };
}

function watchStorage(storage: { sql: object }): void {
  intercept(Object.getPrototypeOf(storage.sql), "exec", (proceed) => {
    const cursor = proceed() as Cursor;
    current?.cursors.push(cursor);
    return cursor;
  });
  // A timer's work follows this call.
  intercept(Object.getPrototypeOf(storage), "sync", (proceed) => {
    const synced = proceed() as Promise<void>;
    intercept(synced, "then", (then, args) => {
      const work = args[0] as () => void;
      args[0] = () => record("timer", work);
      return then();
    });
    return synced;
  });
  for (const name of ["setAlarm", "deleteAlarm"]) {
    intercept(Object.getPrototypeOf(storage), name, (proceed) => {
      current?.cursors.push({ rowsRead: 0, rowsWritten: 1 });
      return proceed();
    });
  }
}

function watchTimers(): void {
  const timers = new Set<unknown>();
  const end = (timer: unknown) => timers.delete(timer) && addPending(-1);
  intercept(globalThis, "setTimeout", (proceed, args) => {
    const callback = args[0] as () => void;
    args[0] = () => {
      end(timer);
      callback();
    };
    const timer = proceed();
    timers.add(timer);
    addPending(1);
    return timer;
  });
  intercept(globalThis, "clearTimeout", (proceed, [timer]) => {
    end(timer);
    return proceed();
  });
}

function watchEvents(): void {
  intercept(console, "info", (proceed, [line]) => {
    if (String(line).includes('"type":"node.down"')) current?.downs.push(JSON.parse(String(line)).node);
    return proceed();
  });
}

function kindOf(method: string, args: unknown[]): string {
  if (method === "call") return String(args[1]);
  return method === "sync" && (args[2] as { report?: unknown }).report ? "report" : method;
}

export function meteredObject(Plain: ObjectClass): ObjectClass {
  let isWatching = false;
  watchTimers();
  watchEvents();
  // `serve`, in a subclass, and `syncAsJson` each lead to one of the others, where the request is counted.
  const methods = Object.hasOwn(Plain.prototype, "serve") ? Object.getPrototypeOf(Plain.prototype) : Plain.prototype;
  for (const method of Object.getOwnPropertyNames(methods)) {
    if (method === "constructor" || method === "syncAsJson") continue;
    intercept(methods, method, (proceed, args) => (current ? proceed() : record(kindOf(method, args), proceed)));
  }
  return class extends Plain {
    constructor(...[context, env]: ConstructorParameters<ObjectClass>) {
      if (!isWatching) watchStorage(context.storage);
      isWatching = true;
      isCold = true;
      super(context, env);
    }
  };
}

/** Adds two routes. Locally the Worker shares its isolate with the object, so neither has to wake that. */
export function meteredWorker(plain: { fetch(request: Request, ...rest: unknown[]): unknown }): typeof plain {
  return {
    fetch(request, ...rest) {
      if (request.url.endsWith("/meter/collect")) {
        gc?.();
        return Response.json({});
      }
      if (request.url.endsWith("/meter/read")) {
        addPending(0);
        const taken = reading;
        reading = { calls: [], workerRequests: 0, awakeMs: 0 };
        return Response.json(taken);
      }
      reading.workerRequests += 1;
      return plain.fetch(request, ...rest);
    },
  };
}
