/** The control plane gives a rollout's failure as text alone. These are its words for a container that never ran. */
const NEVER_RAN = /(?:^|: )\S+ (?:can't start: |wasn't running after \S+: can't pull )/;

/** Where to look after a failed rollout. `logsHint` is for tasks that have run. */
export function failureHint(failure: string | null | undefined, logsHint: string): string {
  if (!NEVER_RAN.test(failure ?? "")) return logsHint;
  return failure?.includes("can't pull ")
    ? 'The task never ran, so it has no logs. Check the image\'s name, that the nodes reach its registry, and "muster registry login".'
    : "The task never ran, so it has no logs. Mend what the error names, or constrain the service to nodes that have it.";
}
