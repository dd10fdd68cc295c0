/** A block of addresses, as numbers. */
export interface Block {
  first: number;
  size: number;
}

export const toNumber = (address: string) => address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);

export const toAddress = (number: number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join(".");

/** Of `10.0.0.0/8`, or of a single address. */
export function blockOf(cidr: string): Block {
  const [address = "", bits = "32"] = cidr.split("/");
  const size = 2 ** (32 - Number(bits));
  return { first: Math.floor(toNumber(address) / size) * size, size };
}

export function overlaps(oneCidr: string, otherCidr: string): boolean {
  const [one, other] = [blockOf(oneCidr), blockOf(otherCidr)];
  return one.first < other.first + other.size && other.first < one.first + one.size;
}
