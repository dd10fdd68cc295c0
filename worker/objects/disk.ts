export interface DiskBinding {
  /** Only under `muster server`. It answers 507 while its data folder has no room. */
  DISK?: Fetcher;
}

/** Asks the server, and so wakes no object. */
export async function isDiskFull({ DISK }: DiskBinding): Promise<boolean> {
  const answer = await DISK?.fetch("http://disk/").catch(() => undefined);
  return answer?.status === 507;
}

/** Has the server give up enough of its reserve for one object to open its database. */
export async function drawOnReserve({ DISK }: DiskBinding): Promise<void> {
  await DISK?.fetch("http://disk/", { method: "POST" }).catch(() => {});
}
