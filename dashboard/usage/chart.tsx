import { useWidth } from "../parts/use-width.ts";
import type { Figure } from "./figures.ts";
import { HISTORY_MS, type History } from "./history.ts";

const HEIGHT = 150;
const PLOT = { left: 56, right: 4, top: 8, bottom: HEIGHT - 22 };
const MINUTE_MS = 60_000;

/** A limit that is further than this many times the peak would flatten the lines. */
const NEAR_LIMIT = 4;

/** Only a picture: the legend has the numbers. */
export function Chart({ figure, history: { samples, drawn } }: { figure: Figure; history: History }) {
  const { ref, width } = useWidth();
  const [first, last] = [samples[0], samples.at(-1)];
  const now = last?.at ?? 0;
  const minutes = Math.max(1, Math.ceil(Math.min(HISTORY_MS, now - (first?.at ?? 0)) / MINUTE_MS));
  const lines = drawn.flatMap((key, colour) => {
    const latest = key === undefined ? undefined : last?.readings.get(key);
    if (key === undefined || !latest) return [];
    const values = samples.map(({ readings }) => readings.get(key)).map((reading) => reading && figure.of(reading));
    return { key, colour, values, latest };
  });
  const peak = Math.max(0, ...lines.flatMap(({ values }) => values.map((value) => value ?? 0)));
  const limits = lines.flatMap(({ latest, colour }) => {
    const limit = figure.limitOf?.(latest);
    return limit && limit <= NEAR_LIMIT * peak ? { limit, colour } : [];
  });
  const isShared = new Set(limits.map(({ limit }) => limit)).size === 1 && limits.length === lines.length;
  const top = figure.topFor(Math.max(peak, ...limits.map(({ limit }) => limit)));

  const right = Math.max(PLOT.left, width - PLOT.right);
  const x = (at: number) => (right - ((now - at) / (minutes * MINUTE_MS)) * (right - PLOT.left)).toFixed(1);
  const y = (value: number) => (PLOT.bottom - (value / top) * (PLOT.bottom - PLOT.top)).toFixed(1);
  const across = (value: number) => `M${PLOT.left} ${y(value)}H${right}`;
  const pathOf = (values: (number | undefined)[]) =>
    samples
      .map(({ at, followsGap }, index) => {
        const value = values[index];
        if (value === undefined) return "";
        return followsGap || values[index - 1] === undefined ? `M${x(at)} ${y(value)}h0` : `L${x(at)} ${y(value)}`;
      })
      .join("");

  return (
    <figure class="chart">
      <figcaption>
        <b>{figure.title}</b> <span class="quiet">{figure.note}</span>
      </figcaption>
      <div ref={ref}>
        <svg height={HEIGHT} role="img" aria-label={`${figure.title}, which peaked at ${figure.format(peak)}`}>
          {[0, top / 2, top].map((value) => (
            <g key={value}>
              <path class="rule" d={across(value)} />
              <text x={PLOT.left - 8} y={y(value)} dy="0.35em" text-anchor="end">
                {figure.format(value)}
              </text>
            </g>
          ))}
          <text x={PLOT.left} y={HEIGHT - 4}>
            {minutes} min earlier
          </text>
          <text x={right} y={HEIGHT - 4} text-anchor="end">
            latest
          </text>
          {limits.slice(0, isShared ? 1 : undefined).map(({ limit, colour }) => (
            <path key={colour} class={isShared ? "limit" : `limit line-${colour}`} d={across(limit)} />
          ))}
          {lines.map(({ key, colour, values, latest }) => (
            <g key={key} class={`line line-${colour}`}>
              <title>{latest.name}</title>
              <path d={pathOf(values)} />
              <circle cx={right} cy={y(figure.of(latest))} r={2.5} />
            </g>
          ))}
        </svg>
      </div>
    </figure>
  );
}
