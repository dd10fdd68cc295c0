import type { Image } from "../../schemas/api/image.ts";
import { formatBytes } from "../../schemas/primitives/bytes.ts";
import { useSearch } from "../parts/search.tsx";
import { Table } from "../parts/table.tsx";
import { None, ServiceLinks, Verbatim } from "../parts/text.tsx";
import { Time } from "../parts/time.tsx";
import type { Page } from "./page.ts";

export const imagesPage: Page = {
  title: "Images",
  read: async ({ client }) => <Images images={await client.images.list()} />,
};

function Images({ images }: { images: Image[] }) {
  const { box, matches } = useSearch("Name, tag, service");
  return (
    <>
      <header class="title">
        <h1>Images</h1>
        {box}
        <p>
          The control plane keeps what <code>muster apply</code> builds, and what <code>muster image push</code> sends.
        </p>
      </header>
      <Table
        rows={images.filter(({ name, tags, digest, services }) => matches(name, digest, ...tags, ...services))}
        keyOf={({ reference }) => reference}
        empty={images.length === 0 ? "No images yet." : "No image matches."}
        limit={50}
        columns={{
          Name: ({ name }) => <span class="name">{name}</span>,
          Tags: ({ tags }) => tags.join(", ") || <None />,
          Digest: ({ digest }) => <Verbatim text={digest.replace("sha256:", "").slice(0, 12)} />,
          Platforms: ({ platforms }) => platforms.join(", "),
          Size: ({ sizeBytes }) => formatBytes(sizeBytes),
          Pushed: ({ pushedAt }) => <Time of={pushedAt} dated />,
          "Kept for": ({ services, expiresAt }) =>
            expiresAt === null ? (
              <ServiceLinks names={services} />
            ) : (
              <>
                nothing: it expires <Time of={expiresAt} dated />
              </>
            ),
        }}
      />
    </>
  );
}
