import type { Host } from "./host.ts";
import { REGISTRY } from "./testbed.ts";

export const TRAEFIK = `${REGISTRY}/traefik:1`;

/** Makes an image of this machine's Traefik and the loader that it names, and puts that on every host. */
export async function publishTraefik([first, ...others]: Host[]): Promise<void> {
  const script = `set -e; program=$(readlink -f "$(command -v traefik)")
    tar -chP --transform "s|^$program|/traefik|" "$program" $(ldd /bin/sh | grep -o '/[^ ]*') |
      docker import -c 'CMD ["/traefik"]' - "$0"
    docker push "$0"`;
  await first?.run("sh", "-c", script, TRAEFIK);
  await Promise.all(others.map((host) => host.docker("pull", TRAEFIK)));
}
