const collator = new Intl.Collator("en", { numeric: true });

/** As people sort: node-2 before node-10. */
export const byText = (a: string, b: string) => collator.compare(a, b);

export const timestamp = (ms: number) => new Date(ms).toISOString();
