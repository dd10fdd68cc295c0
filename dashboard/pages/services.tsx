import type { Service } from "../../schemas/service.ts";
import { worstFirst } from "../parts/order.ts";
import { useSearch } from "../parts/search.tsx";
import { State } from "../parts/state.tsx";
import { Table } from "../parts/table.tsx";
import { Reason, Replicas, ServiceLink } from "../parts/text.tsx";
import type { Page } from "./page.ts";

export const servicesPage: Page = {
  title: "Services",
  read: async ({ client }) => <Services services={await client.listServices()} />,
};

function Services({ services }: { services: Service[] }) {
  const { box, matches } = useSearch("Name, state or image");
  const found = services.filter(({ name, state, mode, image }) => matches(name, state, mode, image ?? ""));
  return (
    <>
      <header class="title">
        <h1>Services</h1>
        {box}
      </header>
      <Table
        rows={worstFirst(
          found,
          ({ state }) => state,
          ({ name }) => name,
        )}
        keyOf={({ name }) => name}
        empty={services.length === 0 ? "No services yet." : "No service matches."}
        columns={{
          Service: ({ name }) => <ServiceLink name={name} />,
          State: ({ state }) => <State of={state} />,
          Running: (service) => <Replicas {...service} />,
          Mode: ({ mode }) => mode,
          Image: ({ image }) => (image ? <code>{image}</code> : "host process"),
          Reason: ({ reason }) => <Reason text={reason} />,
        }}
      />
    </>
  );
}
