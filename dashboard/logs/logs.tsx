import { useState } from "preact/hooks";
import type { LogsOpen } from "../../schemas/protocol/logs.ts";
import { Section } from "../parts/layout.tsx";
import { Missing } from "../parts/missing.tsx";
import { number, plural, sentence } from "../text/words.ts";
import { Lines } from "./lines.tsx";
import { type LogSubject, type Reading, useLogs } from "./use-logs.ts";

const TAILS = [10, 100, 1_000];

/** Unlike other views this one isn't in the address, or each visit to a shared link would take one of few readers. */
export function Logs(subject: LogSubject) {
  const [isOpen, setOpen] = useState(false);
  const toggle = (
    <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
      {isOpen ? "Hide logs" : "Show logs"}
    </button>
  );
  return (
    <Section title="Logs" aside={toggle}>
      {isOpen ? <Reader {...subject} /> : <p class="empty">They are read from the nodes when you ask.</p>}
    </Section>
  );
}

function Reader(subject: LogSubject) {
  const [asked, setAsked] = useState<LogsOpen>({ tail: 100, follow: true });
  const ask = (changes: LogsOpen) => setAsked({ ...asked, ...changes });
  const reading = useLogs(subject, asked);
  return (
    <>
      <div class="log-controls">
        <select
          aria-label="Lines of each task"
          value={asked.tail}
          onChange={({ currentTarget }) => ask({ tail: Number(currentTarget.value) })}
        >
          {TAILS.map((tail) => (
            <option key={tail} value={tail}>
              Last {number(tail)} of each task
            </option>
          ))}
        </select>
        {/* A container that has failed writes no more, so each of these turns the other off. */}
        <label class="choice">
          <input
            type="checkbox"
            checked={asked.follow === true}
            onChange={() => ask({ follow: !asked.follow, previous: false })}
          />
          Follow
        </label>
        <label class="choice" title="Each slot's last failed container, which is kept for a day">
          <input
            type="checkbox"
            checked={asked.previous === true}
            onChange={() => ask({ previous: !asked.previous, follow: false })}
          />
          Previous failure
        </label>
        {!asked.follow && (
          <button type="button" onClick={() => ask({})}>
            Read again
          </button>
        )}
        <span class="quiet">{!reading.trouble && summaryOf(reading, asked)}</span>
      </div>
      {reading.trouble && (
        <p class="refusal" role="alert">
          {sentence(reading.trouble)} {asked.follow && "Retrying."}
        </p>
      )}
      <Missing what="Lines" missing={reading.missing} />
      {reading.lines.length > 0 && <Lines lines={reading.lines} namesServices={subject.of === "stack"} />}
    </>
  );
}

function summaryOf({ lines, received, caughtUp }: Reading, { follow, previous }: LogsOpen): string {
  if (!caughtUp) return "Asking the nodes…";
  if (received === 0) return previous ? "No lines from a failed container" : follow ? "No lines yet" : "No lines";
  return `${lines.length < received ? `The newest ${number(lines.length)} of ` : ""}${plural(received, "line")}`;
}
