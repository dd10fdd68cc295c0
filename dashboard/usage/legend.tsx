import { Gauge } from "../parts/gauge.tsx";
import { useFirst } from "../parts/more.tsx";
import { byName } from "../parts/order.ts";
import { Verbatim } from "../parts/text.tsx";
import { CPU, MEMORY } from "./figures.ts";
import { type History, MAX_LINES } from "./history.ts";

/** The latest figures, as text. Those that have a line come first. */
export function Legend({ history: { samples, drawn }, heading }: { history: History; heading: string }) {
  const rows = Array.from(samples.at(-1)?.readings ?? [], ([key, reading]) => ({
    ...reading,
    key,
    colour: drawn.indexOf(key),
  })).sort((a, b) => Number(a.colour < 0) - Number(b.colour < 0) || byName(a.name, b.name));
  const { shown, more } = useFirst(rows, MAX_LINES);
  return (
    <>
      <table class="figures">
        <thead>
          <tr>
            <th scope="col">{heading}</th>
            <th scope="col">CPU</th>
            <th scope="col">Memory</th>
          </tr>
        </thead>
        <tbody>
          {shown.map(({ key, name, colour, cpuPercent, memoryBytes, memoryLimitBytes }) => (
            <tr key={key}>
              <th scope="row">
                <span class={colour < 0 ? "swatch" : `swatch line-${colour}`} />
                <Verbatim text={name} />
              </th>
              <td data-heading="CPU">{CPU.format(cpuPercent)}</td>
              <td data-heading="Memory">
                <span class="reservation">
                  <Gauge part={memoryBytes} whole={memoryLimitBytes} />
                  <span>
                    {MEMORY.format(memoryBytes)} <span class="quiet">of {MEMORY.format(memoryLimitBytes)}</span>
                  </span>
                </span>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </>
  );
}
