/** Edits between two words, where swapping neighbours is one. */
function distance(a: string, b: string): number {
  let older: number[] = [];
  let last = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const costs = [last[j], row[j - 1], swapped ? older[j - 2] : undefined].map((cost) => (cost ?? Infinity) + 1);
      row.push(Math.min(...costs, (last[j - 1] ?? 0) + Number(a[i - 1] !== b[j - 1])));
    }
    [older, last] = [last, row];
  }
  return last[b.length] ?? 0;
}

const plain = (name: string) => name.slice(0, 64).toLowerCase().replace(/[_-]/g, "");

export function nearest(name: string, known: Iterable<string>): string | undefined {
  let best: string | undefined;
  let least = Math.max(1, Math.floor(plain(name).length / 3)) + 1;
  for (const candidate of [...known].slice(0, 200)) {
    const edits = distance(plain(name), plain(candidate));
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best;
}

/** The end of a sentence about a name that isn't known. */
export function suggestion(name: string, known: Iterable<string>, otherwise: string): string {
  const match = nearest(name, known);
  return match === undefined ? otherwise : `did you mean ${match}?`;
}
