/** The bounds on a workload file. docs/applying.md lists the same numbers. */
export const FILE_LIMITS = {
  bytes: 5 * 2 ** 20,
  nesting: 64,
  /** Counted after aliases, `extends`, variables and loops have been expanded. */
  values: 100_000,
  expandedLength: 16 * 2 ** 20,
  files: 100,
  filesPerBind: 100,
  problemsShown: 100,
} as const;
