import type { Context, MiddlewareHandler } from "hono";
import { diskFull, isStorageFull } from "../../common/storage-full.ts";
import { type DiskBinding, drawOnReserve, isDiskFull, type RequestError } from "../../objects/index.ts";
import type { Env } from "./env.ts";

export async function diskProblem(bindings: DiskBinding): Promise<RequestError | undefined> {
  return (await isDiskFull(bindings)) ? diskFull() : undefined;
}

/** With no room, the runtime may store a change and then fail its answer. Refusing first leaves no doubt. */
export const requireRoom: MiddlewareHandler<Env> = async (c, next) => {
  if (await isDiskFull(c.env)) throw diskFull();
  await next();
};

export const markAsRead: MiddlewareHandler<Env> = (c, next) => {
  c.set("isRead", true);
  return next();
};

/**
 * Calls an object, and repeats a read that a full disk has failed. The object has then been reset, and its successor
 * writes nothing. If that fails too, it had no room even to open its database.
 *
 * @param call Must get a new stub each time.
 */
export async function despiteFullDisk<T>(
  c: Pick<Context<Env>, "env" | "var">,
  call: (isRepeat: boolean) => Promise<T>,
): Promise<T> {
  if (!c.env.DISK || !c.var.isRead) return call(false);
  const rethrowOtherFaults = async (error: unknown) => {
    if (!isStorageFull(error) && !(await isDiskFull(c.env))) throw error;
  };
  return call(false)
    .catch((error: unknown) => rethrowOtherFaults(error).then(() => call(true)))
    .catch(async (error: unknown) => {
      await rethrowOtherFaults(error);
      await drawOnReserve(c.env);
      return call(true);
    });
}
