// A task has one health check, where a container has three probes.
import type { SpecPatch } from "../reader/draft.ts";
import type { Field } from "../reader/field.ts";
import { all, noted, readElsewhere } from "../reader/key-handlers.ts";
import { suggestion } from "../reader/nearest.ts";
import { itemsOf, type Pod } from "./context.ts";
import { expandInProbe } from "./environment.ts";

/** The most that a spec allows: only a liveness probe restarts a container. */
const PATIENT_RETRIES = 1_000;

/** A port's number, given that or its name. */
export function portNumber(containers: Field[], field: Field): number {
  if (/^\d+$/.test(field.text())) return field.integer();
  const ports = new Map(
    containers
      .flatMap((container) => itemsOf(container, "ports"))
      .map((port) => [port.get("name")?.text() ?? "", port]),
  );
  const port =
    ports.get(field.text()) ??
    field.refuse(`no port is named ${field.text()}: ${suggestion(field.text(), ports.keys(), "give its number")}`);
  return port.need("containerPort").integer();
}

function readProbe(pod: Pod, probe: Field): NonNullable<SpecPatch["healthcheck"]> {
  let check: SpecPatch["healthcheck"];
  const port = (field: Field) => portNumber([pod.container], field.need("port"));
  const host = noted("the agent checks the task's own address");
  probe.read({
    ...all("initialDelaySeconds periodSeconds timeoutSeconds failureThreshold", readElsewhere),
    successThreshold: (field) => field.integer() > 1 && noted("one success makes a task healthy")(field),
    terminationGracePeriodSeconds: noted("the pod's applies"),
    exec: (field) => {
      field.read({ command: readElsewhere });
      check = {
        command: field
          .need("command")
          .items()
          .map((word) => expandInProbe(pod, word)),
      };
    },
    httpGet: (field) => {
      field.read({ ...all("port path scheme httpHeaders", readElsewhere), host });
      const headers = itemsOf(field, "httpHeaders").map((header) => [
        header.need("name").text(),
        header.need("value").text(),
      ]);
      const scheme = field.get("scheme")?.pick({ HTTP: undefined, HTTPS: "https" });
      check = {
        http: {
          port: port(field),
          path: field.get("path")?.text().replace(/^\/?/, "/"),
          scheme,
          headers: Object.fromEntries(headers),
        },
      };
    },
    tcpSocket: (field) => {
      field.read({ port: readElsewhere, host });
      check = { tcp: { port: port(field) } };
    },
    grpc: (field) => {
      field.read(all("port service", readElsewhere));
      field.note("becomes a TCP check");
      check = { tcp: { port: port(field) } };
    },
  });
  if (!check && !probe.origin.report.refused) probe.refuse("needs exec, httpGet, tcpSocket or grpc");
  return check ?? {};
}

export function readProbes(pod: Pod): void {
  const [liveness, readiness, startup] = ["livenessProbe", "readinessProbe", "startupProbe"].map((name) =>
    pod.container.get(name),
  );
  const chosen = liveness ?? readiness ?? startup;
  if (!chosen) return;
  for (const other of [readiness, startup]) if (other !== chosen) other?.attempt((probe) => readProbe(pod, probe));
  if (liveness) readiness?.note("has no effect: a task has one health check, which is the liveness probe");
  else chosen.note(`becomes the health check, and restarts the task only after ${PATIENT_RETRIES} failures in a row`);
  if (startup !== chosen) startup?.note("only its time counts: it is added to the health check's start period");

  const number = (probe: Field | undefined, name: string, otherwise: number) =>
    probe?.get(name)?.integer() || otherwise;
  const startupSeconds = startup
    ? number(startup, "initialDelaySeconds", 0) +
      number(startup, "failureThreshold", 3) * number(startup, "periodSeconds", 10)
    : 0;
  const grace = startupSeconds + number(chosen, "initialDelaySeconds", 0);
  pod.draft.put(chosen, {
    healthcheck: {
      ...readProbe(pod, chosen),
      interval: `${number(chosen, "periodSeconds", 10)}s`,
      timeout: `${number(chosen, "timeoutSeconds", 1)}s`,
      retries: liveness ? number(chosen, "failureThreshold", 3) : PATIENT_RETRIES,
      startPeriod: grace ? `${grace}s` : undefined,
    },
  });
}
