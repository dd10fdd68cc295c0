import type { Service } from "../../schemas/api/service.ts";
import { isTrouble, urgencyOf } from "../parts/order.ts";
import { byStackAndName, inStacks } from "../parts/stacks.ts";
import { State } from "../parts/state.tsx";
import { Table } from "../parts/table.tsx";
import { None, Reason, ServiceLink, StackLink } from "../parts/text.tsx";
import { number } from "../text/words.ts";
import { awaitsPromotion, Promote } from "./rollout-actions.tsx";
import { Count, reasonOf, standingOf, worstOf } from "./service-state.tsx";

interface Props {
  services: Service[];
  empty: string;
  /** They are of several stacks. */
  byStack?: boolean;
}

/** Worst first. */
export const ServiceTable = ({ services, empty, byStack }: Props) => (
  <Table
    empty={empty}
    {...(byStack && { group: (rows: Service[]) => inStacks(rows, worstOf) })}
    rows={services.toSorted((a, b) => urgencyOf(worstOf(b)) - urgencyOf(worstOf(a)) || byStackAndName(a, b))}
    keyOf={({ name }) => name}
    columns={{
      Service: (service) => (
        <span class="name">
          <ServiceLink name={service.name} />
          {byStack && service.stack && isTrouble(worstOf(service)) && (
            <small>
              {" "}
              in <StackLink name={service.stack} />
            </small>
          )}
        </span>
      ),
      State: (service) => <State {...standingOf(service)} />,
      Tasks: (service) => <Count {...service} />,
      ...(services.some(({ recentRestarts }) => recentRestarts > 0) && {
        "Recent restarts": ({ recentRestarts }: Service) => (recentRestarts > 0 ? number(recentRestarts) : <None />),
      }),
      Mode: ({ mode }) => mode,
      Image: ({ image }) => (image ? <code>{image}</code> : "host process"),
      Reason: (service) =>
        awaitsPromotion(service) ? (
          <div class="with-action">
            <Reason text={service.reason} />
            <Promote service={service} />
          </div>
        ) : (
          <Reason text={reasonOf(service)} />
        ),
    }}
  />
);
