import type { Value } from "../../../schemas/api/value.ts";
import { RequestError } from "../../common/request-error.ts";
import { byText } from "../../core/primitives/format.ts";
import type { Groups } from "../../core/primitives/groups.ts";
import { saveService } from "../../core/services/revisions.ts";
import {
  isNew,
  removeValue,
  type SealedValue,
  saveValue,
  usersOfValues,
  usesValue,
} from "../../core/services/values.ts";
import { type ValueRecord, valueKey } from "../../core/state/records.ts";
import type { State } from "../../core/state/state.ts";
import { admitChange } from "./admission.ts";
import type { Context } from "./context.ts";

type Reference = Pick<ValueRecord, "kind" | "name">;

const valueView = (state: State, users: Groups<string>, value: ValueRecord): Value => ({
  name: value.name,
  version: value.version,
  stack: value.stack ?? null,
  services: [...users.get(valueKey(value))].sort(byText),
  createdAt: state.wallClock.timestamp(value.createdAt),
  updatedAt: state.wallClock.timestamp(value.updatedAt),
});

function findValue(state: State, reference: Reference): ValueRecord {
  const value = state.values.get(valueKey(reference));
  if (!value)
    throw new RequestError("not_found", `there is no ${valueKey(reference)} in cluster ${state.cluster.name}`);
  return value;
}

/** Gives a new revision to each service that uses one of these, which have just got new versions. */
export function rollUsers(
  { state, now }: Context,
  values: readonly Reference[],
  except: ReadonlySet<string> = new Set(),
): void {
  for (const { spec } of [...state.services.values()]) {
    const used = except.has(spec.name) ? undefined : values.find((value) => usesValue(spec, value));
    if (used) saveService(state, spec, now, { newValue: valueKey(used) });
  }
}

export const valueOperations = {
  listValues({ state }: Context, { kind }: Pick<Reference, "kind">) {
    const users = usersOfValues(state);
    const values = [...state.values.values()].filter((value) => value.kind === kind);
    return values.map((value) => valueView(state, users, value)).sort((a, b) => byText(a.name, b.name));
  },

  /** Only a config's content can be asked for. */
  getConfig({ state }: Context, { name }: Pick<Reference, "name">) {
    const value = findValue(state, { kind: "config", name });
    return { view: valueView(state, usersOfValues(state), value), sealed: state.blobs.get(value.id)?.sealed ?? "" };
  },

  saveValue(context: Context, value: SealedValue) {
    const { state, now } = context;
    if (isNew(state, value)) {
      admitChange(context, { specs: [], values: [value] });
      saveValue(state, value, now);
      rollUsers(context, [value]);
    }
    return valueView(state, usersOfValues(state), findValue(state, value));
  },

  removeValue({ state }: Context, reference: Reference) {
    const value = findValue(state, reference);
    const [user] = usersOfValues(state).get(valueKey(value));
    if (user)
      throw new RequestError("conflict", `${valueKey(value)} is in use by service ${user}: take it out of that first`);
    removeValue(state, value);
  },
};
