import { setQuery, useAddress } from "../navigation/address.ts";

/** A search box that keeps its words in the address, and the test of whether some texts hold them all. */
export function useSearch(label: string) {
  const typed = useAddress().searchParams.get("q") ?? "";
  const words = typed.toLowerCase().split(/\s+/);
  return {
    matches: (...texts: string[]) => words.every((word) => texts.some((text) => text.toLowerCase().includes(word))),
    box: (
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={typed}
        onInput={({ currentTarget }) => setQuery({ q: currentTarget.value })}
      />
    ),
  };
}
