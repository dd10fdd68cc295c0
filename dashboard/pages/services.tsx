import type { Service } from "../../schemas/api/service.ts";
import { useSearch } from "../parts/search.tsx";
import { wordsOf } from "../parts/state.tsx";
import { reasonOf, standingOf } from "../service/service-state.tsx";
import { ServiceTable } from "../service/service-table.tsx";
import type { Page } from "./page.ts";

export const servicesPage: Page = {
  title: "Services",
  read: async ({ client }) => <Services services={await client.listServices()} />,
};

function Services({ services }: { services: Service[] }) {
  const { box, matches } = useSearch("Name, state or image");
  const found = services.filter((service) => {
    const { name, stack, mode, image } = service;
    return matches(name, stack ?? "", wordsOf(standingOf(service)), reasonOf(service), mode, image ?? "host process");
  });
  return (
    <>
      <header class="title">
        <h1>Services</h1>
        {box}
      </header>
      <ServiceTable
        services={found}
        byStack
        empty={services.length === 0 ? "No services yet." : "No service matches."}
      />
    </>
  );
}
