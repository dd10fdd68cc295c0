const DOCKER_HUB = "docker.io";

/** Docker Hub goes by several names. */
export function normalHost(host: string): string {
  const lower = host.toLowerCase();
  return ["index.docker.io", "registry-1.docker.io"].includes(lower) ? DOCKER_HUB : lower;
}

/** As Docker reads a reference: its first part is a host only if it looks like one. */
export function registryOf(image: string): string {
  const [first = "", second] = image.split("/");
  return second !== undefined && (/[.:A-Z]/.test(first) || first === "localhost") ? normalHost(first) : DOCKER_HUB;
}
