// What the makers' own readers say a file means, beside what Muster says. Neither is given anything to connect to.
import { execFile } from "node:child_process";
import { dirname, posix } from "node:path";
import { isDeepStrictEqual, promisify } from "node:util";
import { placeholderImage } from "../../cli/formats/reader/build.ts";
import { parseBytes } from "../../schemas/primitives/bytes.ts";
import { expand } from "../../schemas/spec/placeholders.ts";
import type { ServiceSpec } from "../../schemas/spec/service-spec.ts";
import { notInstalled } from "../support/programs.ts";
import type { Outcome } from "./corpus.ts";

export const isInstalled = (program: string) => notInstalled([program]).length === 0;

/** Differences in words, or undefined where the oracle itself rejects the file. */
export type Oracle = (
  outcome: Pick<Outcome, "path" | "variables" | "workload"> & { paths?: string[] },
) => Promise<string[] | undefined>;

export async function ask(program: string, args: string[], path: string, variables = {}) {
  const offline = {
    DOCKER_HOST: "unix:///nonexistent/docker.sock",
    NOMAD_ADDR: "http://127.0.0.1:1",
    CHECKPOINT_DISABLE: "1",
  };
  const options = {
    cwd: dirname(path),
    env: { ...variables, ...offline, PATH: process.env.PATH, HOME: dirname(path) },
  };
  const answer = await promisify(execFile)(program, args, options).catch(() => undefined);
  return answer && JSON.parse(answer.stdout);
}

export function differences(name: string, pairs: Record<string, [ours: unknown, theirs: unknown]>): string[] {
  return Object.entries(pairs)
    .filter(([, [ours, theirs]]) => !isDeepStrictEqual(ours, theirs))
    .map(([what, [ours, theirs]]) => `${name} ${what}: ${JSON.stringify(ours)}, not ${JSON.stringify(theirs)}`);
}

const literal = (text: string) => expand(text, (name) => `{{.${name}}}`);
const mapValues = (map: object | undefined, change: (text: string) => string) =>
  Object.fromEntries(
    Object.entries(map ?? {}).flatMap(([name, value]) => (value === null ? [] : [[name, change(value)]])),
  );

const COMPARED_FLAGS = /^--(?:build-arg|label|target|build-context|cache-from)=/;

const ourBuild = (build) =>
  build && [
    build.context,
    build.dockerfile ?? posix.join(build.context, "Dockerfile"),
    build.flags.filter((flag) => COMPARED_FLAGS.test(flag)).sort(),
  ];

function theirBuild(build) {
  if (!build) return undefined;
  const pairs = (flag, map) =>
    Object.entries(mapValues(map, String)).map(([name, value]) => `--${flag}=${name}=${value}`);
  const flags = [
    pairs("build-arg", build.args),
    pairs("label", build.labels),
    pairs("build-context", build.additional_contexts),
    build.target ? `--target=${build.target}` : [],
    (build.cache_from ?? []).map((source) => `--cache-from=${source}`),
  ];
  return [build.context, posix.resolve(build.context, build.dockerfile ?? "Dockerfile"), flags.flat().sort()];
}

export const compose: Oracle = async ({ path, paths = [path], variables, workload }) => {
  const files = paths.flatMap((one) => ["-f", one]);
  const model = await ask("docker-compose", [...files, "config", "--format", "json"], path, variables);
  if (!model || !workload) return undefined;
  const dollars = (text: string) => text.replaceAll("$$", "$");
  const amounts = (side) => [Number(side?.cpus) || undefined, parseBytes(`${side?.memory}`)];
  const ours = (side) => [side?.cpus, side?.memoryBytes];

  const count = differences("the stack's", {
    services: [workload.services.length, Object.keys(model.services).length],
  });
  return count.concat(
    Object.keys(model.services).flatMap((name) => {
      const theirs = model.services[name];
      const spec = workload.services.find((spec) => spec.name === `${model.name}_${name}`);
      if (!spec) return [`${name} is missing`];
      const { deploy = {} } = theirs;
      const volumes = (theirs.volumes ?? []).map((mount) => ({ ...mount, target: posix.resolve(mount.target) }));
      const isLocal = (mount) => mount.source?.startsWith(dirname(path));
      const localTargets = volumes.filter(isLocal).map(({ target }) => target);
      const isAccountedFor = (target) =>
        [...(spec.configs ?? []), ...(spec.mounts ?? [])].some((use) => use.target?.startsWith(target)) ||
        workload.notes.some((note) => note.includes(`COPY it to ${target},`));
      const source = (mount) => (mount.type === "volume" ? model.volumes?.[mount.source]?.name : mount.source);
      // Compose leaves Swarm's templates alone, so a name is compared from after them.
      const tail = (text = "") => posix.normalize(`${text.replace(/^\{\{index.*?\}\}/, model.name)}/`);
      return differences(name, {
        image: [spec.image, theirs.image ?? placeholderImage(spec.name)],
        build: [ourBuild(workload.builds.find(({ service }) => service === spec.name)), theirBuild(theirs.build)],
        command: [spec.command?.map(literal), theirs.command?.map(dollars)],
        entrypoint: [spec.entrypoint?.map(literal), theirs.entrypoint?.map(dollars)],
        environment: [mapValues(spec.env, literal), mapValues(theirs.environment, dollars)],
        ports: [
          (spec.ports ?? []).map((port) => [port.hostIp, port.published, port.target, port.protocol]),
          (spec.network === "host" ? [] : (theirs.ports ?? [])).map((port) => [
            port.host_ip,
            Number(port.published) || undefined,
            port.target,
            port.protocol,
          ]),
        ],
        mounts: [
          (spec.mounts ?? []).flatMap((mount) =>
            mount.type === "tmpfs" || localTargets.includes(mount.target)
              ? []
              : [[mount.type, tail(mount.source), mount.target, !!mount.readOnly]],
          ),
          volumes
            .filter((mount) => !isLocal(mount) && mount.type !== "tmpfs")
            .map((mount) => [mount.type, tail(source(mount)), mount.target, !!mount.read_only]),
        ],
        "local files": [localTargets.every(isAccountedFor), true],
        count: [
          spec.mode === "global" ? "global" : spec.replicas,
          deploy.mode === "global" ? "global" : deploy.replicas,
        ],
        limits: [
          ours(spec.resources?.limits),
          amounts(deploy.resources?.limits ?? { cpus: theirs.cpus, memory: theirs.mem_limit }),
        ],
        reservations: [ours(spec.resources?.reservations), amounts(deploy.resources?.reservations)],
      });
    }),
  );
};

/** Nomad prints `${…}` where a node fills it in, so there any text of ours will do. */
function masked(ours: string | undefined, theirs: string): string | undefined {
  const pattern = theirs
    .split(/\$\{(?:NOMAD_|attr\.|node\.|meta\.)[\w.-]+\}/)
    .map((part) => part.replace(/[^\w\s]/g, "\\$&"));
  return ours !== undefined && new RegExp(`^${pattern.join("[^$]+")}$`).test(literal(ours)) ? theirs : ours;
}

function compareGroup(spec: ServiceSpec, job, group): string[] {
  const [task] = group.Tasks;
  const { Config: config, Resources: resources } = task;
  const words = [config.command ?? [], config.args ?? []].flat().map(String);
  const networks = [...(group.Networks ?? []), ...(resources?.Networks ?? [])];
  const mapped = Object.assign({}, ...[config.port_map ?? []].flat());
  const onHost = spec.network === "host";
  const isPublished = (network, port) =>
    onHost || network.Mode === "bridge" || resources?.Networks || config.ports?.includes(port.Label);
  const ports = networks.flatMap((network) =>
    [...(network.ReservedPorts ?? []), ...(network.DynamicPorts ?? [])].filter((port) => isPublished(network, port)),
  );
  const named = (port) => spec.ports?.find(({ name }) => name === port.Label.replaceAll("-", "_"));
  const inside = (port) => (onHost ? port.Value : mapped[port.Label] || port.To || port.Value) || named(port)?.target;
  const targets = [...(spec.mounts ?? []), ...(spec.configs ?? []), ...(spec.secrets ?? [])].map(
    ({ target }) => target,
  );
  const wanted = [
    ...(config.volumes ?? []).map((text) => text.split(":")[1]),
    ...(task.VolumeMounts ?? []).map((mount) => mount.Destination),
  ];
  const memory = resources?.MemoryMB ?? 300;

  return differences(group.Name, {
    image: [spec.image, config.image],
    command: [(spec.command ?? []).map((word, index) => masked(word, words[index] ?? "")), words],
    environment: [
      Object.fromEntries(Object.keys(task.Env ?? {}).map((name) => [name, masked(spec.env?.[name], task.Env[name])])),
      task.Env ?? {},
    ],
    ports: [
      ports.map((port) => [named(port)?.published, named(port)?.target]),
      ports.map((port) => [port.Value || undefined, inside(port)]),
    ],
    "port count": [spec.ports?.filter(({ protocol }) => protocol === "tcp").length ?? 0, ports.length],
    mounts: [wanted.filter((target) => targets.some((ours) => ours?.startsWith(posix.resolve(target)))), wanted],
    count: [
      spec.mode === "global" ? "system" : (spec.replicas ?? 1),
      job.Type === "system" ? "system" : (group.Count ?? 1),
    ],
    reservations: [
      spec.resources?.reservations,
      { cpus: (resources?.CPU ?? 100) / 1_000, memoryBytes: memory * 2 ** 20 },
    ],
    limit: [spec.resources?.limits?.memoryBytes, (resources?.MemoryMaxMB || memory) * 2 ** 20],
  });
}

export const nomad: Oracle = async ({ path, variables, workload }) => {
  const flags = Object.entries(variables).map(([name, value]) => `-var=${name}=${value}`);
  const job = (await ask("nomad", ["job", "run", "-output", ...flags, path], path))?.Job;
  if (!job || !workload) return undefined;
  return job.TaskGroups.flatMap((group, index) => compareGroup(workload.services[index], job, group));
};

export const ORACLES = {
  compose: { program: "docker-compose", oracle: compose },
  nomad: { program: "nomad", oracle: nomad },
};
