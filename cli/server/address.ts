import { expected, type Reader } from "../flags/readers.ts";

export interface Address {
  host: string;
  port: number;
}

export const DEFAULT_ADDRESS: Address = { host: "127.0.0.1", port: 8787 };

/** `HOST:PORT`, `[IPV6]:PORT`, or a bare port on loopback. */
export const readAddress: Reader<Address> = (text) => {
  const [, ipv6, name, port] = /^(?:\[([\da-fA-F:.]+)\]:|([\w.-]+):)?(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535) expected("HOST:PORT, such as 127.0.0.1:8787");
  return { host: ipv6 ?? name ?? DEFAULT_ADDRESS.host, port: Number(port) };
};

export const formatAddress = ({ host, port }: Address) => `${host.includes(":") ? `[${host}]` : host}:${port}`;

/** Where this machine reaches a server that listens at the address. */
export function localUrl({ host, port }: Address): string {
  return `http://${formatAddress({ host: host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host, port })}`;
}
