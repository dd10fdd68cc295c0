import type { UpdateSpec } from "../../schemas/spec/parts.ts";
import { count, duration, expected, oneOf, type Reader } from "../flags/readers.ts";
import { orEmpty, type SpecFlag, setting } from "./flag.ts";

const parallelism: Reader<number | string> = (text) => {
  if (!/^\d{1,15}%?$/.test(text)) expected("a count, or a share such as 25%");
  return text.endsWith("%") ? text : Number(text);
};

const ratio: Reader<number> = (text) =>
  /^(?:\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : expected("a number from 0 to 1");

/** `--update-*` or `--rollback-*`. */
export function rolloutFlags(policy: "update" | "rollback"): SpecFlag[] {
  const flag = <Field extends keyof UpdateSpec>(
    field: Field,
    usage: string,
    help: string,
    read: Reader<UpdateSpec[Field]>,
  ) => setting(`--${policy}-${usage}`, help, orEmpty(read), (value) => ({ [policy]: { [field]: value } }));
  const byDefault = (value: string) => (policy === "update" ? ` (default: ${value})` : "");
  const actions = policy === "update" ? (["pause", "continue", "rollback"] as const) : (["pause", "continue"] as const);

  // biome-ignore format: a flag a line reads as the table that it is
  return [
    flag("parallelism", "parallelism <count>", `tasks to replace at once, or a share such as 25%; 0 is all${byDefault("1")}`, parallelism),
    flag("delay", "delay <duration>", `the wait between one task and the next${byDefault("0s")}`, duration),
    flag("order", "order <order>", `stop-first or start-first${byDefault("stop-first")}`, oneOf("stop-first", "start-first")),
    flag("monitor", "monitor <duration>", `how long a new task must run, healthy, to count${byDefault("2s")}`, duration),
    flag("deadline", "deadline <duration>", `how long a new task may take to be running${byDefault("10m")}`, duration),
    flag("maxFailureRatio", "max-failure-ratio <ratio>", `the share of tasks that may fail${byDefault("0")}`, ratio),
    flag("failureAction", "failure-action <action>", `when more fail: ${actions.join(", ")}${byDefault("pause")}`, oneOf(...actions)),
    ...(policy === "update" ? [flag("canary", "canary <count>", `tasks to update first; the rest wait for "service promote"${byDefault("0")}`, count)] : []),
  ];
}
