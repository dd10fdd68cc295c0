import * as dns from "dns-packet";

export type Transport = "udp" | "tcp";

export const RCODE = { formatError: 1, serverFailure: 2, noSuchName: 3, refused: 5 } as const;

const HEADER_BYTES = 12;
const TTL_SECONDS = 1;
const PLAIN_UDP_BYTES = 512;
/** What fits in one packet on any path. */
const EDNS_UDP_BYTES = 1_232;
const TCP_BYTES = 65_535;

const isResponse = (message: Buffer) => message.readUInt8(2) >= 0x80;
export const rcodeOf = (message: Buffer) => message.readUInt8(3) & 0xf;

export const isQuery = (message: Buffer) => message.length >= HEADER_BYTES && !isResponse(message);

export const isResponseTo = (query: Buffer, message: Buffer) =>
  message.length >= HEADER_BYTES && isResponse(message) && message.readUInt16BE(0) === query.readUInt16BE(0);

export const formatError = (message: Buffer) =>
  dns.encode({ type: "response", id: message.readUInt16BE(0), flags: RCODE.formatError });

/** A query with one question, and the responses that can be made to it. */
export class Query {
  /** In lower case. Undefined unless it is an ordinary question about a name that a service could have. */
  readonly name: string | undefined;
  readonly type: string;
  readonly #edns: dns.OptAnswer | undefined;

  static read(bytes: Buffer, transport: Transport): Query | undefined {
    try {
      const packet = dns.decode(bytes);
      const [question, another] = packet.questions ?? [];
      return question && !another ? new Query(bytes, transport, packet, question) : undefined;
    } catch {
      return undefined;
    }
  }

  private constructor(
    readonly bytes: Buffer,
    readonly transport: Transport,
    private readonly packet: dns.Packet,
    private readonly question: dns.Question,
  ) {
    const opcode = ((packet.flags ?? 0) >> 11) & 0xf;
    const isOrdinary = opcode === 0 && question.class === "IN" && /^[\w-]+(\.[\w-]+)*$/.test(question.name);
    this.name = isOrdinary ? question.name.toLowerCase() : undefined;
    this.type = question.type;
    this.#edns = packet.additionals?.find((record) => record.type === "OPT");
  }

  /** With no address, it says that the name exists but has nothing of this type, which may be cached as briefly. */
  answer(addresses: string[]): Buffer {
    // BADVERS, whose number is too large for the header alone.
    if (this.#edns && this.#edns.ednsVersion > 0) return this.#response(0, {}, 1);
    const { name } = this.question;
    const flags = dns.AUTHORITATIVE_ANSWER;
    if (addresses.length === 0) {
      const data = { mname: ".", rname: ".", minimum: TTL_SECONDS };
      const response = this.#response(flags, { authorities: [{ type: "SOA", name, ttl: TTL_SECONDS, data }] });
      return response.length <= this.#room ? response : this.#response(flags);
    }
    // musl before 1.2.4 never asks again over TCP, so a truncated answer still holds all that fit.
    const fit = Math.floor((this.#room - this.#response(flags).length) / (name.length + 16));
    const answers = addresses.slice(0, fit).map((data): dns.Answer => ({ type: "A", name, ttl: TTL_SECONDS, data }));
    return this.#response(fit < addresses.length ? flags | dns.TRUNCATED_RESPONSE : flags, { answers });
  }

  fail(rcode: number): Buffer {
    return this.#response(rcode);
  }

  get #room(): number {
    if (this.transport === "tcp") return TCP_BYTES;
    return Math.min(EDNS_UDP_BYTES, Math.max(PLAIN_UDP_BYTES, this.#edns?.udpPayloadSize ?? 0));
  }

  #response(flags: number, records: dns.Packet = {}, extendedRcode = 0): Buffer {
    const edns: dns.OptAnswer = {
      type: "OPT",
      name: ".",
      udpPayloadSize: EDNS_UDP_BYTES,
      extendedRcode,
      ednsVersion: 0,
      flags: 0,
      flag_do: false,
      options: [],
    };
    return dns.encode({
      type: "response",
      id: this.packet.id,
      // Go takes an empty answer from a server that doesn't offer recursion for a broken referral.
      flags: flags | dns.RECURSION_AVAILABLE | ((this.packet.flags ?? 0) & dns.RECURSION_DESIRED),
      questions: [this.question],
      additionals: this.#edns ? [edns] : [],
      ...records,
    });
  }
}
