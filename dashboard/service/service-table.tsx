import type { Service } from "../../schemas/api/service.ts";
import { urgencyOf } from "../parts/order.ts";
import { byStackAndName, type Group } from "../parts/stacks.ts";
import { Table } from "../parts/table.tsx";
import { Reason, ServiceLink } from "../parts/text.tsx";
import { awaitsPromotion, Promote } from "./rollout-actions.tsx";
import { Count, Standing, worstOf } from "./service-state.tsx";

interface Props {
  services: Service[];
  empty: string;
  group?(services: Service[]): Group<Service>[];
}

/** Worst first. */
export const ServiceTable = ({ services, ...table }: Props) => (
  <Table
    {...table}
    rows={services.toSorted((a, b) => urgencyOf(worstOf(b)) - urgencyOf(worstOf(a)) || byStackAndName(a, b))}
    keyOf={({ name }) => name}
    columns={{
      Service: ({ name }) => <ServiceLink name={name} />,
      State: (service) => <Standing service={service} />,
      Tasks: (service) => <Count {...service} />,
      Mode: ({ mode }) => mode,
      Image: ({ image }) => (image ? <code>{image}</code> : "host process"),
      Reason: (service) =>
        awaitsPromotion(service) ? (
          <div class="with-action">
            <Reason text={service.reason} />
            <Promote service={service} />
          </div>
        ) : (
          <Reason text={service.reason} />
        ),
    }}
  />
);
