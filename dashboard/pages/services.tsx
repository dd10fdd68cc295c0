import type { Service } from "../../schemas/api/service.ts";
import { urgencyOf } from "../parts/order.ts";
import { useSearch } from "../parts/search.tsx";
import { byStackAndName, inStacks } from "../parts/stacks.ts";
import { Table } from "../parts/table.tsx";
import { Reason, ServiceLink } from "../parts/text.tsx";
import { Count, Standing, worstOf } from "../service/service-state.tsx";
import type { Page } from "./page.ts";

export const servicesPage: Page = {
  title: "Services",
  read: async ({ client }) => <Services services={await client.listServices()} />,
};

function Services({ services }: { services: Service[] }) {
  const { box, matches } = useSearch("Name, stack, state or image");
  const found = services.filter((service) => {
    const { name, stack, state, mode, image } = service;
    return matches(name, stack ?? "", state, worstOf(service), mode, image ?? "");
  });
  return (
    <>
      <header class="title">
        <h1>Services</h1>
        {box}
      </header>
      <Table
        rows={found.sort((a, b) => urgencyOf(worstOf(b)) - urgencyOf(worstOf(a)) || byStackAndName(a, b))}
        group={inStacks}
        keyOf={({ name }) => name}
        empty={services.length === 0 ? "No services yet." : "No service matches."}
        columns={{
          Service: ({ name }) => <ServiceLink name={name} />,
          State: (service) => <Standing service={service} />,
          Tasks: (service) => <Count {...service} />,
          Mode: ({ mode }) => mode,
          Image: ({ image }) => (image ? <code>{image}</code> : "host process"),
          Reason: ({ reason }) => <Reason text={reason} />,
        }}
      />
    </>
  );
}
