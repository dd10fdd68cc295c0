import type { Task } from "../../schemas/api/task.ts";
import { Section } from "../parts/layout.tsx";
import { Missing } from "../parts/missing.tsx";
import { isUp } from "../parts/tasks.ts";
import { Reason } from "../parts/text.tsx";
import { plural, sentence } from "../text/words.ts";
import { Chart } from "./chart.tsx";
import { CPU, MEMORY } from "./figures.ts";
import { MAX_LINES } from "./history.ts";
import { Legend } from "./legend.tsx";
import type { Reading } from "./readings.ts";
import { type UsageSubject, useUsage } from "./use-usage.ts";

/** Live CPU and memory. While no task is up, nobody is asked. */
export function Usage({ of, tasks }: { of: UsageSubject; tasks: Task[] }) {
  return (
    <Section title="Usage">
      {tasks.some(isUp) ? (
        <Charts subject={of} />
      ) : (
        <p class="empty">
          {tasks.some(({ state }) => state === "lost")
            ? "Nothing can be measured: the tasks are lost, because their nodes are out of reach."
            : "No task is up, so there is nothing to measure."}
        </p>
      )}
    </Section>
  );
}

function Charts({ subject }: { subject: UsageSubject }) {
  const { history, missing, isCurrent, trouble, retry } = useUsage(subject);
  const latest = [...(history.samples.at(-1)?.readings.values() ?? [])];
  return (
    <>
      <div aria-live="polite">
        {trouble && (
          <p class="with-action usage-trouble">
            <span class="refusal">
              <Reason text={sentence(`stats ${trouble.isRefusal ? "were refused" : "are cut off"}: ${trouble.why}`)} />
              {!trouble.isRefusal && " Retrying."}
            </span>
            <button type="button" onClick={retry}>
              Try again
            </button>
          </p>
        )}
      </div>
      <Missing what="Figures" missing={missing} />
      {latest.length > 0 ? (
        <div class="usage" data-current={isCurrent}>
          <div class="charts">
            <Chart figure={CPU} history={history} />
            <Chart figure={MEMORY} history={history} />
          </div>
          <Legend history={history} heading={subject.node ? "Service" : "Task"} />
          {latest.length > 1 && <p class="quiet">{totalOf(latest, subject.node ? "service" : "task")}</p>}
        </div>
      ) : (
        !trouble && <p class="empty">{isCurrent ? "No figures yet." : "Asking the nodes…"}</p>
      )}
    </>
  );
}

function totalOf(readings: Reading[], noun: string): string {
  const [cpu, memory] = [CPU, MEMORY].map(({ of, format }) => format(readings.reduce((sum, one) => sum + of(one), 0)));
  const drawn = readings.length > MAX_LINES ? ` The ${MAX_LINES} heaviest have a line.` : "";
  return `In all, ${plural(readings.length, noun)} use ${cpu} CPU and ${memory}.${drawn}`;
}
