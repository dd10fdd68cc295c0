import * as z from "zod";
import type { Engine } from "../engine-api/engine.ts";
import { allow, EngineError } from "../engine-api/errors.ts";
import type { Launch, VolumeStore } from "../runtime.ts";
import { imagePath } from "./image-details.ts";
import { referenceOf } from "./reference.ts";

const Image = z.object({ Config: z.object({ Volumes: z.record(z.string(), z.unknown()).nullish() }).nullish() });
const Listing = z.object({ Volumes: z.array(z.object({ Name: z.string() })).nullish() });

export class Volumes implements VolumeStore {
  constructor(private readonly engine: Engine) {}

  async declaredBy(launch: Launch): Promise<string[]> {
    const { Config } = await this.engine.read(Image, `${imagePath(referenceOf(launch))}/json`);
    return Object.keys(Config?.Volumes ?? {});
  }

  async names(): Promise<string[]> {
    return (await this.engine.read(Listing, "/volumes")).Volumes?.map(({ Name }) => Name) ?? [];
  }

  async remove(name: string): Promise<boolean> {
    try {
      await this.engine.send(`/volumes/${encodeURIComponent(name)}`, { method: "DELETE" }).catch(allow(404));
      return true;
    } catch (error) {
      if (error instanceof EngineError && error.status === 409) return false;
      throw error;
    }
  }
}
