import * as z from "zod";
import type { Engine } from "../engine-api/engine.ts";
import { allow } from "../engine-api/errors.ts";
import type { ImageCheck } from "../runtime.ts";

const Names = z.array(z.string()).nullish();
const Nanoseconds = z.number().optional();

const EngineCheck = z.object({
  Test: Names,
  Interval: Nanoseconds,
  Timeout: Nanoseconds,
  StartPeriod: Nanoseconds,
  Retries: z.int().optional(),
});

const Checked = z.object({
  Config: z.object({ Healthcheck: EngineCheck.nullish(), Shell: Names }).nullish(),
  Healthcheck: EngineCheck.nullish(),
});

const ImageDetails = z.object({ Id: z.string(), RepoTags: Names, RepoDigests: Names });
export type ImageDetails = z.infer<typeof ImageDetails>;

export const imagePath = (reference: string) => `/images/${reference.split("/").map(encodeURIComponent).join("/")}`;

/** `undefined` when the engine has no such image. */
export function inspectImage(engine: Engine, reference: string): Promise<ImageDetails | undefined> {
  return engine.read(ImageDetails, `${imagePath(reference)}/json`).catch(allow(404));
}

/** The image's HEALTHCHECK, in which zero stands for a default. */
export async function imageCheckOf(engine: Engine, reference: string): Promise<ImageCheck | undefined> {
  // Podman tells of it only by its own route, and beside the config.
  const path = `${(await engine.handshake()).isPodman ? "/libpod" : ""}${imagePath(reference)}/json`;
  const { Config, Healthcheck = Config?.Healthcheck } = (await engine.read(Checked, path).catch(allow(404))) ?? {};
  const { Test, Interval, Timeout, StartPeriod, Retries } = Healthcheck ?? {};
  const [kind, ...words] = Test ?? [];
  if ((kind !== "CMD" && kind !== "CMD-SHELL") || words.length === 0) return undefined;
  const shell = Config?.Shell?.length ? Config.Shell : ["/bin/sh", "-c"];
  const ms = (nanoseconds = 0) => (nanoseconds > 0 ? Math.ceil(nanoseconds / 1e6) : undefined);
  return {
    command: kind === "CMD" ? words : [...shell, words.join(" ")],
    intervalMs: ms(Interval),
    timeoutMs: ms(Timeout),
    startPeriodMs: ms(StartPeriod),
    retries: Retries || undefined,
  };
}
