/** What kernels and engines say when the same task would probably start on another node. Only their text reaches us. */
const NODE_FAULTS = [
  /no space left on device|disk quota exceeded|input\/output error|\bE(?:NOSPC|DQUOT|IO|ROFS)\b/i,
  /cannot allocate memory|too many open files|resource temporarily unavailable|\bE(?:NOMEM|[MN]FILE|AGAIN)\b/i,
  /read-only file system.*(?:overlay|layer)|(?:overlay|layer).*read-only file system|error creating overlay mount/i,
  /error gathering device information|could not select device driver|plugin .* not found/i,
  /no matching manifest for|no image found in (?:manifest list|image index) for/i,
  /iptables failed|address pools?|no available IPv4 addresses|failed to add the host .* interfaces/i,
  /the network between nodes isn't ready|no writable tmpfs|need an engine on the agent's own host/,
];

/** Whether a failure to pull or start a task is this node's doing, and not its spec's or its registry's. */
export const isNodeFault = (message: string) => NODE_FAULTS.some((pattern) => pattern.test(message));
