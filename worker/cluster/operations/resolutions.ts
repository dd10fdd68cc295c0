import type { Resolution, ResolutionRequest } from "../../../schemas/api/resolution.ts";
import type { Context } from "./context.ts";

export const resolutionOperations = {
  resolveTags: ({ state, tags, now }: Context, request: ResolutionRequest): Resolution =>
    tags.resolve(state, request, now),
};
