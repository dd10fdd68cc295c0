import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { eventually } from "../../support/muster.ts";
import type { Host } from "./host.ts";
import { HUB_ADDRESS, type Testbed } from "./testbed.ts";

export const PEBBLE_PROGRAMS = ["pebble", "pebble-challtestsrv", "openssl", "curl"];

/** Let's Encrypt's test CA on a testbed's hub, with the DNS server that it and every host ask. It really validates. */
export class Pebble {
  readonly directory = `https://${HUB_ADDRESS}:14000/dir`;
  /** The file with the certificate of the directory itself. */
  readonly ca: string;
  /** The file with the root of what it issues. */
  readonly root: string;
  /** What the CA has printed since its last start. */
  log = "";
  readonly #folder: string;
  #dns: ChildProcess | undefined;
  #server: ChildProcess | undefined;

  constructor(private readonly testbed: Testbed) {
    this.#folder = `${testbed.folder}/pebble`;
    this.ca = `${this.#folder}/ca.pem`;
    this.root = `${this.#folder}/root.pem`;
  }

  /** Flags of `muster ingress enable`. */
  get flags(): string[] {
    return [`--acme-directory=${this.directory}`, `--acme-ca=${this.ca}`];
  }

  async startDns(): Promise<void> {
    mkdirSync(this.#folder);
    const key = [
      "-newkey",
      "ec",
      "-pkeyopt",
      "ec_paramgen_curve:P-256",
      "-nodes",
      "-keyout",
      `${this.#folder}/key.pem`,
    ];
    const subject = ["-subj", "/CN=pebble", "-addext", `subjectAltName=IP:${HUB_ADDRESS}`];
    execFileSync("openssl", ["req", "-x509", ...key, ...subject, "-out", this.ca], { stdio: "ignore" });
    const off = ["http01", "https01", "tlsalpn01", "defaultIPv4", "defaultIPv6"].map((flag) => `-${flag}=`);
    this.#dns = this.#spawn(["pebble-challtestsrv", `-dns01=${HUB_ADDRESS}:53`, ...off]);
    writeFileSync(`${this.#folder}/resolv.conf`, `nameserver ${HUB_ADDRESS}\n`);
    await Promise.all([this.testbed.hub, ...this.testbed.hosts].map((host) => this.serveDnsTo(host)));
    await eventually(() => this.point("pebble.test", HUB_ADDRESS));
  }

  /** It lasts until the host is powered off. */
  serveDnsTo(host: Host): Promise<string> {
    return host.run("mount", "--bind", `${this.#folder}/resolv.conf`, "/etc/resolv.conf");
  }

  /** Each start makes a new CA, which knows no account. */
  async start({ lifetimeSeconds = 86_400 * 90 } = {}): Promise<void> {
    await stop(this.#server);
    const pebble = {
      listenAddress: `${HUB_ADDRESS}:14000`,
      managementListenAddress: `${HUB_ADDRESS}:15000`,
      certificate: this.ca,
      privateKey: `${this.#folder}/key.pem`,
      httpPort: 80,
      tlsPort: 443,
      certificateValidityPeriod: lifetimeSeconds,
    };
    writeFileSync(`${this.#folder}/config.json`, JSON.stringify({ pebble }));
    const settings = ["PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=15", "PEBBLE_AUTHZREUSE=0"];
    const flags = [`-config=${this.#folder}/config.json`, `-dnsserver=${HUB_ADDRESS}:53`];
    this.log = "";
    this.#server = this.#spawn(["env", ...settings, "pebble", ...flags]);
    this.#server.stdout?.on("data", (text) => {
      this.log += text;
    });
    const roots = `https://${HUB_ADDRESS}:15000/roots/0`;
    await eventually(() =>
      this.testbed.hub.run("curl", "-fsS", "--noproxy", "*", "--cacert", this.ca, "-o", this.root, roots),
    );
  }

  get orders(): number {
    return this.log.match(/Added order/g)?.length ?? 0;
  }

  /** Makes these a host's only A records. */
  async point(host: string, ...addresses: string[]): Promise<void> {
    const post = (route: string, body: object) =>
      this.testbed.hub.run(
        "curl",
        "-fsS",
        "--noproxy",
        "*",
        "-d",
        JSON.stringify(body),
        `http://127.0.0.1:8055/${route}`,
      );
    await post("clear-a", { host });
    await post("add-a", { host, addresses });
  }

  async dispose(): Promise<void> {
    await Promise.all([this.#server, this.#dns].map(stop));
  }

  #spawn(command: string[]): ChildProcess {
    const [program, ...prefix] = this.testbed.hub.prefix;
    const child = spawn(program, [...prefix, ...command], { stdio: ["ignore", "pipe", "ignore"] });
    child.stdout.resume();
    return child;
  }
}

async function stop(child: ChildProcess | undefined): Promise<void> {
  if (child?.kill("SIGKILL")) await once(child, "exit");
}
