/** The control plane's time. Ages are measured on it, because the browser's clock may be anywhere. */
export async function controlPlaneTime(): Promise<number> {
  const response = await fetch("/clock", { signal: AbortSignal.timeout(30_000) });
  if (!response.ok) throw new Error(`it answered HTTP ${response.status}`);
  const { now }: { now: string } = await response.json();
  return Date.parse(now);
}
