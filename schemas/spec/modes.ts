type HasMode = { mode: "replicated" | "global" | "job" | "global-job" };

/** It has a slot for each eligible node, and no count. */
export const isGlobal = ({ mode }: HasMode) => mode === "global" || mode === "global-job";

/** Its tasks run until they complete. */
export const isJob = ({ mode }: HasMode) => mode === "job" || mode === "global-job";

/** Each run of a job has slots of its own, so that two runs can overlap. */
export const slotKey = (place: string, run: number | undefined) => (run === undefined ? place : `${place}.run${run}`);

/** The replica's number or the node's name, without the run. */
export const placeOf = (key: string, run: number | undefined) => key.slice(0, key.length - slotKey("", run).length);
