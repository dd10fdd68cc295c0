import type { IngressSettings } from "../../../schemas/api/ingress.ts";
import { PROXY_SERVICE } from "../../../schemas/primitives/proxy.ts";
import type { OrderFailure } from "../../../schemas/protocol/ingress.ts";
import { used } from "../../../schemas/spec/fields.ts";
import { RequestError } from "../../common/request-error.ts";
import { recordCertificate, recordFailure, type SealedCertificate } from "../../core/ingress/order-results.ts";
import { PROXY_SPEC } from "../../core/ingress/proxies.ts";
import { reconcile } from "../../core/orchestrator/reconcile.ts";
import { same } from "../../core/primitives/hash.ts";
import { removeService } from "../../core/services/revisions.ts";
import { saveService } from "../../core/services/update.ts";
import { INGRESS_KEY } from "../../core/state/ingress-records.ts";
import { ingressOf } from "../../core/state/routing.ts";
import type { State } from "../../core/state/state.ts";
import { ingressView } from "../../core/views/ingress.ts";
import { admitChange } from "./admission.ts";
import type { Context } from "./context.ts";
import { withStoredImage } from "./images.ts";

const LETS_ENCRYPT = "https://acme-v02.api.letsencrypt.org/directory";

/** A new key from the Worker, which is used if the cluster has none, or wants another. */
interface Account {
  sealed: string;
  thumbprint: string;
}

type OrderOf = { nodeId: string; id: string };

const orKept = (given: string | null | undefined, kept: string | undefined) =>
  given === undefined ? kept : (given ?? undefined);

function saveSettings(state: State, settings: IngressSettings, offered: Account, now: number): void {
  const { email, acmeDirectory, acmeCa, reissue } = settings;
  const old = state.ingress.get(INGRESS_KEY);
  const account = old && !reissue ? { sealed: old.sealed, thumbprint: old.acme.thumbprint } : offered;
  const directory = orKept(acmeDirectory, old?.acme.directory) ?? LETS_ENCRYPT;
  const acme = {
    directory,
    // One CA's root is no reason to trust it for another's directory.
    ca: orKept(acmeCa, directory === old?.acme.directory ? old.acme.ca : undefined),
    email: orKept(email, old?.acme.email),
    thumbprint: account.thumbprint,
  };
  if (same(acme, old?.acme)) return;
  state.putPlain("ingress", INGRESS_KEY, { acme, sealed: account.sealed });
  state.journal.log({ type: "ingress.updated", message: `the ingress gets its certificates from ${directory}` });
  // A proxy service that was made by hand is already there, and this is what turns the ingress on.
  if (!old) state.touchNodes(state.nodes.keys());
  // These may be what was wrong.
  for (const [host, record] of [...state.certificates]) {
    if (record.failure)
      state.putPlain("certificates", host, { ...record, failure: { ...record.failure, retryAt: now } });
  }
}

/** Each is served until its successor has come. Strikes go, since they were the old account's. */
function renewAll(state: State, now: number): void {
  const renewsAt = state.wallClock.at(now);
  for (const [host, { issued, failure }] of [...state.certificates]) {
    const due = issued && !issued.secret ? { ...issued, renewsAt } : issued;
    state.putPlain("certificates", host, (due ?? failure) && { issued: due, failure });
  }
}

/** Undefined for an order that nobody waits for any more. */
const hostOf = (state: State, { nodeId, id }: OrderOf) =>
  [...state.certificates].find(([, { order }]) => order?.id === id && order.nodeId === nodeId)?.[0];

export const ingressOperations = {
  getIngress: ({ state, now }: Context) => ingressView(state, now),

  /** What `service update` has changed of the proxies stays. */
  enableIngress(context: Context, { account, ...settings }: IngressSettings & { account: Account }) {
    const { state, now } = context;
    const old = state.services.get(PROXY_SERVICE)?.spec ?? PROXY_SPEC;
    if (!old.ingressProxy)
      throw new RequestError("name_taken", `the ingress needs the name of service ${PROXY_SERVICE}: remove that first`);
    const { image = old.image, constraints = old.constraints } = settings;
    const spec = withStoredImage(state, { ...old, image, constraints: used(constraints) });
    admitChange(context, { specs: [spec] });
    saveSettings(state, settings, account, now);
    if (settings.reissue) renewAll(state, now);
    saveService(state, spec, now);
    reconcile(state, now);
    return ingressView(state, now);
  },

  disableIngress({ state }: Context) {
    if (ingressOf(state)) removeService(state, PROXY_SERVICE);
  },

  /** The Worker encrypts a certificate under its host's name. */
  findOrder: ({ state }: Context, order: OrderOf) => ({ host: hostOf(state, order) }),

  endOrder(
    { state, now }: Context,
    result: OrderOf & ({ certificate: SealedCertificate } | { failure: OrderFailure }),
  ) {
    const host = hostOf(state, result);
    if (host === undefined) return;
    if ("certificate" in result) recordCertificate(state, host, result.certificate, now);
    else recordFailure(state, host, result.failure, now);
  },
};
