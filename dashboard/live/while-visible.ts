/**
 * Starts `work` whenever the tab comes into view, and aborts it whenever the tab is hidden. Returns what ends this.
 * It doesn't go through a render: a hidden tab has no frames, so effects would run late.
 */
export function whileVisible(work: (signal: AbortSignal) => unknown, onHidden?: () => void): () => void {
  let working = new AbortController();
  const startOrRest = () => {
    working.abort();
    working = new AbortController();
    if (document.hidden) onHidden?.();
    else work(working.signal);
  };
  startOrRest();
  document.addEventListener("visibilitychange", startOrRest);
  return () => {
    document.removeEventListener("visibilitychange", startOrRest);
    working.abort();
  };
}
