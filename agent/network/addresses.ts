import type { StateFiles } from "../storage/state-files.ts";

/** The last numbers of tasks' addresses. 1 is the node's own. */
const NUMBERS = Array.from({ length: 250 }, (_, index) => index + 2);

const addressIn = (subnet: string, last: number | string) => subnet.replace(/\d+\/\d+$/, String(last));

/** What the engine may hand out itself, to containers that someone attaches by hand. */
export const guestsOf = (subnet: string) => addressIn(subnet, "252/30");

/** Takes the address that has been free for longest, since clients may still remember one that was freed lately. */
export function takeAddress(stateFiles: StateFiles, subnet: string, inUse: ReadonlySet<string | undefined>): string {
  const remembered = stateFiles.read("mesh-addresses")?.order.filter((number) => NUMBERS.includes(number)) ?? [];
  const order = [...new Set([...remembered, ...NUMBERS])];
  const isUsed = (number: number) => inUse.has(addressIn(subnet, number));
  const [taken, ...free] = order.filter((number) => !isUsed(number));
  if (taken === undefined) throw new Error(`every address of ${subnet} is in use`);
  stateFiles.write("mesh-addresses", { order: [...free, ...order.filter(isUsed), taken] });
  return addressIn(subnet, taken);
}
