// `service` blocks. Their names become aliases, and the first check becomes the task's health check.
import { LongName } from "../../../schemas/primitives/text.ts";
import type { SpecPatch } from "../reader/draft.ts";
import type { Field } from "../reader/field.ts";
import { all, noted, readElsewhere, refused } from "../reader/key-handlers.ts";
import { suggestion } from "../reader/nearest.ts";
import { duration } from "../reader/units.ts";
import { fixed } from "./runtime.ts";
import { block, blocks, entriesOf, labelOf, type TaskContext } from "./task-context.ts";

/** The most that a spec allows: Nomad restarts nothing for a failing check, unless it has `check_restart`. */
const PATIENT_RETRIES = 1_000;

function probe(context: TaskContext, service: Field, check: Field): SpecPatch["healthcheck"] {
  const type = check.need("type").oneOf("http", "tcp", "script", "grpc");
  if (type === "script")
    return { command: [check.need("command"), ...blocks(check, "args")].map((word) => fixed(context, word)) };
  const label = check.get("port") ?? service.get("port") ?? check.refuse("needs a port");
  const known = context.ports.get(label.text());
  if (!known && !/^\d+$/.test(label.text()))
    label.refuse(
      `no port is named ${label.text()}: ${suggestion(label.text(), context.ports.keys(), "add it to the network block")}`,
    );
  const port = known ? known.probe : label.integer();
  if (port === undefined) return void check.note("has no effect: its port isn't published");
  if (type === "grpc") check.note("becomes a TCP check");
  if (type !== "http") return { tcp: { port } };
  if ((check.get("method")?.text() ?? "GET") !== "GET") check.note("is made with GET, whatever its method and body");
  const headers = Object.fromEntries(
    entriesOf(check, "header").map(([name, values]) => [
      name,
      values
        .oneOrMore()
        .map((value) => value.text())
        .join(", "),
    ]),
  );
  return {
    http: {
      port,
      path: fixed(context, check.need("path")).replace(/^\/?/, "/"),
      scheme: check.get("protocol")?.oneOf("http", "https"),
      headers,
    },
  };
}

function readCheck(context: TaskContext, service: Field, check: Field): void {
  const { draft } = context;
  check.read({
    ...all(
      "type name port path protocol method body header command args interval timeout check_restart task",
      readElsewhere,
    ),
    ...all(
      `address_mode expose grpc_service grpc_use_tls initial_status notes on_update success_before_passing
       failures_before_critical failures_before_warning tls_server_name tls_skip_verify`,
      noted("the agent makes the check, and Consul has no part in it"),
    ),
  });
  const restart = block(check, "check_restart") ?? block(service, "check_restart");
  restart?.read(all("limit grace ignore_warnings", readElsewhere));
  const healthcheck = probe(context, service, check);
  if (!healthcheck) return;
  const { command, http, tcp } = draft.spec.healthcheck ?? {};
  if (command || http || tcp) {
    check.note("has no effect: a task has one health check, which is its first");
    return;
  }

  const retries = restart?.get("limit")?.integer();
  if (!retries)
    check.note(`has no check_restart, so the task restarts only after ${PATIENT_RETRIES} failures in a row`);
  const [interval, timeout, startPeriod] = [check.get("interval"), check.get("timeout"), restart?.get("grace")].map(
    (field) => field && duration(field),
  );
  delete draft.spec.healthcheck;
  draft.put(check, {
    healthcheck: { ...healthcheck, interval, timeout, startPeriod, retries: retries || PATIENT_RETRIES },
  });
}

export function readServices(context: TaskContext): void {
  const { draft, stack, group, task, config } = context;
  const aliases = new Set([labelOf(group), ...blocks(config, "network_aliases").map((alias) => fixed(context, alias))]);
  for (const service of [...blocks(group, "service"), ...blocks(task, "service")]) {
    service.attempt(() => {
      service.note("isn't registered with Consul or Nomad: its name leads to it only from this job's tasks");
      service.read({
        ...all("port check_restart provider task", readElsewhere),
        name: (name) => aliases.add(fixed(context, name)),
        check: (checks) => checks.with(checks.oneOrMore()).each((check) => readCheck(context, service, check)),
        connect: refused("Muster has no Consul Connect, so reach the other service by name or by a published port"),
        ...all(
          "tags canary_tags meta canary_meta address address_mode tagged_addresses enable_tag_override on_update cluster identity weights kind",
          noted("there is no service catalogue"),
        ),
      });
    });
  }
  if (context.isProcess || draft.spec.network === "host") return;
  const names = [...aliases].filter((alias) => LongName.safeParse(alias).success);
  const [own] = draft.spec.networks ?? [];
  if (own) own.aliases = names;
  else draft.put(group, { networks: [{ name: `${stack.name}_default`, aliases: names }] });
}
