import { useCallback, useEffect, useState } from "preact/hooks";
import { navigate } from "../navigation/address.ts";
import { pathsIn } from "../navigation/places.ts";
import { useSession } from "../session/session.ts";

export function ClusterSwitcher() {
  const { client } = useSession();
  const [names, setNames] = useState<string[]>([]);

  // Listing wakes every cluster, so it isn't done at each change. A failure is for the page to tell.
  const list = useCallback(async () => {
    const clusters = await client.listClusters().catch(() => undefined);
    if (clusters) setNames(clusters.map(({ name }) => name));
  }, [client]);
  useEffect(() => void list(), [list]);

  return (
    <select
      aria-label="Cluster"
      value={client.cluster}
      onFocus={list}
      onChange={({ currentTarget }) => navigate(pathsIn(currentTarget.value).overview)}
    >
      {[...new Set([...names, client.cluster])].sort().map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}
