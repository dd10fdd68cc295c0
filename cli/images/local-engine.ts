// The user's own Docker or Podman, through its command. That finds its engine wherever it is, also in a VM.
import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { findExecutable } from "../../agent/runtimes/process/program.ts";
import { parseJson } from "../../schemas/primitives/json.ts";
import { messageOf } from "../system/failure.ts";

const Inspection = z.object({
  Id: z.string(),
  RepoTags: z.array(z.string()).nullish(),
  Size: z.number(),
  Os: z.string(),
  Architecture: z.string(),
  Variant: z.string().nullish(),
  RootFS: z.object({ Layers: z.array(z.string()).nullish() }),
});

export interface LocalImage {
  /** The digest of its config, but on containerd's store that of a manifest. */
  id: string;
  platform: string;
  /** The digests of their uncompressed content. */
  layers: string[];
  sizeBytes: number;
  hasTag: boolean;
}

export class LocalEngine {
  private constructor(
    readonly program: string,
    private readonly signal: AbortSignal,
  ) {}

  static find(given: string | undefined, signal: AbortSignal): LocalEngine {
    const chosen = given ?? process.env.MUSTER_BUILDER;
    const names = chosen ? [chosen] : ["docker", "podman"];
    const program = names.find((name) => findExecutable(name, ".", process.env.PATH ?? ""));
    if (program) return new LocalEngine(program, signal);
    throw new Error(`this needs ${names.join(" or ")} on this machine, and found no such program on the PATH`);
  }

  /** `docker` may be Podman under another name. */
  async isPodman(): Promise<boolean> {
    return /podman/i.test(await this.#output(["--version"]));
  }

  /** The one that it runs without emulation. */
  async platform(): Promise<string> {
    const question = (await this.isPodman())
      ? ["info", "--format={{.Version.OsArch}}"]
      : ["version", "--format={{.Server.Os}}/{{.Server.Arch}}"];
    return (await this.#output(question)).trim();
  }

  async inspect(reference: string): Promise<LocalImage> {
    const description = await this.#output(["image", "inspect", "--", reference]).catch((cause: unknown) => {
      if (!/no such image|image not known/i.test(messageOf(cause))) throw cause;
      throw new Error(`${this.program} has no image ${reference} on this machine: build or pull it first`, { cause });
    });
    const [image] = z.array(Inspection).safeParse(parseJson(description)).data ?? [];
    if (!image) throw new Error(`${this.program} doesn't describe ${reference} as an image`);
    const { Id, RepoTags, Size, Os, Architecture, Variant, RootFS } = image;
    const platform = [Os, Architecture, ...(Variant ? [Variant] : [])].join("/");
    return {
      id: Id.replace(/^(?:sha256:)?/, "sha256:"),
      platform,
      layers: RootFS.Layers ?? [],
      sizeBytes: Size,
      hasTag: !!RepoTags?.length,
    };
  }

  /** Even after Ctrl-C. The engine removes an image with its last tag. */
  untag(tag: string): Promise<void> {
    return this.start(["rmi", tag], { signal: undefined }).done;
  }

  /** Starts a command. `done` rejects unless it succeeds, with what it said on a stderr that is piped. */
  start(args: string[], options: SpawnOptions = {}): { child: ChildProcess; done: Promise<void> } {
    const child = spawn(this.program, args, { stdio: ["ignore", "pipe", "pipe"], signal: this.signal, ...options });
    const done = Promise.all([once(child, "close"), child.stderr ? text(child.stderr) : ""]).then(([[code], said]) => {
      const why = said.trim().replace(/^Error(?: response from daemon)?: /, "") || `it exited with ${code}`;
      if (code !== 0)
        throw new Error(`"${this.program} ${args.slice(0, args[0] === "image" ? 2 : 1).join(" ")}" failed: ${why}`);
    });
    return { child, done };
  }

  async #output(args: string[]): Promise<string> {
    const { child, done } = this.start(args);
    return (await Promise.all([child.stdout ? text(child.stdout) : "", done]))[0];
  }
}
