import { expect, it } from "vitest";
import { failureHint } from "./failure-hint.ts";

it.each([
  ["web.1 can't start: can't pull web:9: manifest unknown", "muster registry login"],
  ["web.1 wasn't running after 10m: can't pull web:9: timeout", "muster registry login"],
  ['web.1 can\'t start: could not select device driver ""', "constrain the service"],
  ["web failed, and was rolled back: web.a can't start: no such device", "never ran"],
  ["web.1 didn't stay up: exited with code 1", "see the logs"],
  [undefined, "see the logs"],
])("follows %j with %j", (failure, hint) => expect(failureHint(failure, "see the logs")).toContain(hint));
