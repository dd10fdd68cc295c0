import { bodyLimit } from "hono/body-limit";
import { createMiddleware } from "hono/factory";
import { RequestError } from "../../objects/index.ts";

export const limitBody = (maxSize: number) =>
  bodyLimit({
    maxSize,
    onError() {
      throw new RequestError("too_large", `this request's body may be at most ${maxSize} bytes`);
    },
  });

/** Says what is wrong with a body that isn't JSON, before the validator turns it into something vaguer. */
export const requireJson = createMiddleware(async (c, next) => {
  if (!/^application\/json\s*(?:;|$)/i.test(c.req.header("content-type") ?? "")) {
    throw new RequestError("invalid_request", "the body must be JSON, sent with Content-Type: application/json");
  }
  const text = await c.req.text();
  try {
    // A reviver makes parsing many times slower, and the key can be spelled only outright or with escapes.
    JSON.parse(text, /__proto__|\\u/.test(text) ? refuseProto : undefined);
  } catch (error) {
    if (error instanceof RequestError) throw error;
    throw new RequestError("invalid_request", `the body is not valid JSON: ${whyNotJson(error)}`);
  }
  await next();
});

/** The parser may quote the body, which can hold a secret. */
const whyNotJson = (error: unknown) => (error as Error).message.replace(/, .*is not valid JSON$/s, "");

/** zod would drop this key from a dictionary without a word. */
function refuseProto(key: string, value: unknown): unknown {
  if (key === "__proto__") throw new RequestError("invalid_request", "__proto__: can't be used as a key");
  return value;
}
