import type { Field } from "../reader/field.ts";

const SCALES: Record<string, number> = {
  ...{ n: 1e-9, u: 1e-6, m: 1e-3, "": 1, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18 },
  ...{ Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40, Pi: 2 ** 50, Ei: 2 ** 60 },
};

/** `200M` is decimal, `200Mi` binary, and `100m` a tenth. */
export function quantity(field: Field): number {
  const match = /^\+?((?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)([numkMGTPE]|[KMGTPE]i)?$/.exec(field.text());
  const [, amount, unit = ""] = match ?? field.refuse("must be a quantity, such as 100m, 0.5, 200M or 64Mi");
  return Number((Number(amount) * (SCALES[unit] ?? 1)).toPrecision(15));
}

/** Zero asks for nothing. */
export const cpus = (field: Field) => quantity(field) || undefined;

export function memoryBytes(field: Field): number | undefined {
  if (/\dm$/.test(field.text())) field.refuse("m means thousandths of a byte: write M or Mi");
  return Math.ceil(quantity(field)) || undefined;
}
