const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const ZONED_CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "long", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export const dayOf = (timestamp: string) => DAY.format(new Date(timestamp));

/** `zoned` names the browser's time zone, for a time that someone may plan by. */
export function Time({ of, dated = false, zoned = false }: { of: string; dated?: boolean; zoned?: boolean }) {
  return (
    <time dateTime={of} title={of}>
      {dated && `${dayOf(of)}, `}
      {(zoned ? ZONED_CLOCK : CLOCK).format(new Date(of))}
    </time>
  );
}

const UNIT_SECONDS = { d: 86_400, h: 3_600, m: 60 };

/** It doesn't tick by itself: between two reads, nobody knows whether the thing has happened again. */
export function Ago({ of, now }: { of: string; now: number }) {
  const seconds = Math.max(0, (now - Date.parse(of)) / 1_000);
  const [unit, size] = Object.entries(UNIT_SECONDS).find(([, size]) => seconds >= size) ?? ["s", 1];
  return (
    <time dateTime={of} title={of}>
      {Math.floor(seconds / size)}
      {unit} ago
    </time>
  );
}
