import type { Field } from "../reader/field.ts";
import { all, noted, readElsewhere, refused, unlessDefault } from "../reader/key-handlers.ts";
import { pullLatestAlways } from "../reader/pull-policy.ts";
import { type Pod, section } from "./context.ts";
import { expandReferences, readEnvironment, type Variables } from "./environment.ts";
import { readProbes } from "./probes.ts";
import { cpus, memoryBytes } from "./quantity.ts";
import { readSecurity } from "./security.ts";
import { readVolumes } from "./volumes.ts";

export const protocolOf = (port: Field) => port.get("protocol")?.pick({ TCP: "tcp", UDP: "udp" }) ?? "tcp";

function readPort({ draft }: Pod, port: Field): void {
  port.read(all("name containerPort hostPort hostIP protocol", readElsewhere));
  const target = port.need("containerPort").integer();
  const onHost = draft.spec.network === "host";
  const published = port.get("hostPort")?.integer() || (onHost ? target : undefined);
  const protocol = protocolOf(port);
  // Without a hostPort it only describes the container, as in Kubernetes.
  if (published)
    draft.put(port, {
      ports: [{ target, published, protocol, hostIp: onHost ? undefined : port.get("hostIP")?.text() }],
    });
}

function readResources({ draft }: Pod, resources: Field): void {
  const amounts =
    (...places: ("limits" | "reservations")[]) =>
    (side: Field) => {
      const everywhere = (amount: object) => ({
        resources: Object.fromEntries(places.map((place) => [place, amount])),
      });
      const extended = side.entries().filter(([name]) => /\/|^hugepages-/.test(name));
      side.read({
        cpu: draft.take((field) => everywhere({ cpus: cpus(field) })),
        memory: draft.take((field) => everywhere({ memoryBytes: memoryBytes(field) })),
        "ephemeral-storage": noted("disk space isn't counted"),
        ...Object.fromEntries(
          extended.map(([name]) => [
            name,
            refused("Muster schedules only CPU and memory, so remove it and use a nodeSelector"),
          ]),
        ),
      });
    };
  // A limit is the request too, unless there is one.
  resources.read({
    limits: amounts("limits", "reservations"),
    requests: amounts("reservations"),
    claims: refused("Muster schedules only CPU and memory"),
  });
  const { reservations = {}, limits = {} } = draft.spec.resources ?? {};
  const [cpu, memory] = ["cpu", "memory"].map((name) => resources.get("requests")?.get(name));
  if (cpu && !cpus(cpu)) delete reservations.cpus;
  if (memory && !memoryBytes(memory)) delete reservations.memoryBytes;
  if (limits.cpus !== undefined && limits.cpus < 0.01) {
    resources.note("the CPU limit becomes 10m, the least that the engine takes");
    limits.cpus = 0.01;
  }
}

export function readContainer(pod: Pod): void {
  const { draft, container } = pod;
  const variables: Variables = container.attempt(() => readEnvironment(pod)) ?? new Map();
  const words = (list: Field) =>
    list.items().length > 0 ? list.items().map((word) => expandReferences(variables, word)) : undefined;
  container.read({
    ...all("name env envFrom volumeMounts securityContext livenessProbe readinessProbe startupProbe", readElsewhere),
    image: draft.take((field) => ({ image: field.text() })),
    command: draft.take((field) => ({ entrypoint: words(field) })),
    args: draft.take((field) => ({ command: words(field) })),
    workingDir: draft.take((field) => ({ workingDir: field.text() || undefined })),
    ports: (ports) => ports.each((port) => readPort(pod, port)),
    resources: (field) => readResources(pod, field),
    stdin: draft.take((field) => ({ stdinOpen: field.boolean() })),
    tty: draft.take((field) => ({ tty: field.boolean() })),
    lifecycle: section({
      stopSignal: draft.take((field) => ({ stopSignal: field.text() })),
      postStart: refused("do that work in the command"),
      preStop: (hook) => {
        const command = hook.get("exec")?.get("command")?.texts().join(" ") ?? "";
        const pause = hook.get("sleep")?.need("seconds").text() ?? /^(?:\S*sh -c )?\S*sleep (\d+)$/.exec(command)?.[1];
        if (pause) draft.put(hook, { shutdownDelay: `${pause}s` });
        else hook.note("has no effect: no hook runs, and the task gets only its stop signal");
      },
    }),
    imagePullPolicy: unlessDefault(
      draft.take((field) => ({
        pullPolicy: field.pick({ Always: "always", IfNotPresent: undefined, Never: "never" }),
      })),
    ),
    ...all("terminationMessagePath terminationMessagePolicy resizePolicy stdinOnce", noted("it is for the kubelet")),
    ...all("volumeDevices restartPolicy restartPolicyRules", unlessDefault(refused("remove it"))),
  });
  if (!container.get("image")) container.object("needs image");
  if (!container.get("imagePullPolicy")?.data) pullLatestAlways(draft);
  container.attempt(() => readSecurity(pod));
  container.attempt(() => readVolumes(pod, variables));
  container.attempt(() => readProbes(pod));
}
