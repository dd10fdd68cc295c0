import { Backlog } from "../../common/backlog.ts";

const backlog = new Backlog();

export async function unlessBacklogged<T>(
  cluster: string,
  holdMs: number,
  call: (isBacklogged: boolean) => Promise<T>,
): Promise<T> {
  const place = backlog.enter(cluster, Date.now(), holdMs);
  try {
    return await call(place.followsRefusal);
  } finally {
    place.leave();
  }
}
