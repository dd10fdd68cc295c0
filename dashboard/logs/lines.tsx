import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { printable } from "../../schemas/primitives/printable.ts";
import type { LogLine } from "../../schemas/protocol/logs.ts";
import { Time } from "../parts/time.tsx";
import type { Scrollback } from "./scrollback.ts";

const NEAR_END_PX = 24;

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours begin with one.
const COLOURS = /\u001b\[[\d;]*m/g;

const plain = (text: string) => text.replace(COLOURS, "").split("\t").map(printable).join("\t");

/** It keeps to the newest line, unless the reader has scrolled away from it. */
export function Lines({ lines, namesServices }: Pick<Scrollback, "lines"> & { namesServices: boolean }) {
  const box = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [lines]);
  return (
    <div
      ref={box}
      class="log"
      role="log"
      aria-label="Lines"
      aria-live="off"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard can scroll only what it can reach.
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        atEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
      }}
    >
      {lines.map((line) => (
        <Line key={line.id} line={line} namesService={namesServices} />
      ))}
    </div>
  );
}

function Line({ line, namesService }: { line: LogLine; namesService: boolean }) {
  return useMemo(() => {
    const { time, service, slot, node, stream, text } = line;
    const place = slot === node ? node : `${slot}@${node}`;
    return (
      <div class={stream}>
        {/* The time is a node's word, and formatting one that isn't a time would throw. */}
        {Number.isNaN(Date.parse(time)) ? <span /> : <Time of={time} />}{" "}
        <span class="source">{namesService ? `${service}.${place}` : place}</span> <samp>{plain(text)}</samp>
      </div>
    );
  }, [line, namesService]);
}
