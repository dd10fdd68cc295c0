// Every flag that shapes a service's spec, spelled as `docker service` spells it.
import { bytes, count, cpus, duration, expected, label, oneOf, type Reader, verbatim, words } from "../values.ts";
import { dictionary, list, only, type SpecFlags, setting } from "./flag.ts";
import { readMount, readTmpfs, readVolume } from "./mounts.ts";
import { portMatcher, readPorts, samePort } from "./ports.ts";
import { readVariable, readVariableFile } from "./variables.ts";

/** An empty value or a zero restores the default, as with Docker. */
function orUnset<T>(read: Reader<T>): Reader<T | undefined> {
  return (text) => (text === "" ? undefined : read(text) || undefined);
}

function one<T>(read: Reader<T>): Reader<T[]> {
  return (text) => [read(text)];
}

function matching<Item, Key>(read: Reader<Key>, matches: (key: Key, item: Item) => boolean) {
  return (text: string) => {
    const key = read(text);
    return (item: Item) => matches(key, item);
  };
}

const spreadAttribute: Reader<string> = (text) =>
  /^spread=(.+)$/.exec(text)?.[1] ?? expected("spread=ATTRIBUTE, such as spread=node.labels.zone");

const sameConstraint = (a: string, b: string) => {
  const tight = (constraint: string) => constraint.trim().replace(/\s*([=!]=)\s*/, "$1");
  return tight(a) === tight(b);
};

const labels = dictionary("labels");
const containerLabels = dictionary("containerLabels");
const env = dictionary("env");
const constraints = list("constraints", sameConstraint);
const spread = list("spread", Object.is);
const ports = list("ports", samePort);
const mounts = list("mounts", (a, b) => a.target === b.target);

// biome-ignore format: a flag a line reads as the table that it is
export const SPEC_FLAGS: SpecFlags = {
  Service: [
    only("create", setting("--mode <mode>", "replicated (the default) or global, one task on every eligible node",
      oneOf("replicated", "global"), (mode) => ({ mode }))),
    setting("--replicas <count>", "how many tasks to run",
      count, (replicas) => ({ replicas })),
    labels.remove("--label-rm <key>", "remove a label from the service"),
    ...labels.add("-l, --label <key=value>", "a label on the service", one(label)),
  ],

  Placement: [
    constraints.remove("--constraint-rm <rule>", "remove a constraint", matching(verbatim, sameConstraint)),
    ...constraints.add("--constraint <rule>", "use only nodes that match, as in node.labels.zone==a", one(verbatim)),
    spread.remove("--placement-pref-rm <pref>", "remove a preference", matching(spreadAttribute, Object.is)),
    ...spread.add("--placement-pref <pref>", "spread replicas, as in spread=node.labels.zone", one(spreadAttribute)),
    setting("--replicas-max-per-node <count>", "the most replicas on one node",
      orUnset(count), (maxReplicasPerNode) => ({ maxReplicasPerNode })),
  ],

  Program: [
    only("update", setting("--image <image>", "the image to run",
      verbatim, (image) => ({ image }))),
    only("update", setting("--args <words>", "the image's arguments, or a process's whole command",
      words, (command) => ({ command }))),
    setting("--entrypoint <words>", "replace the image's entrypoint",
      words, (entrypoint) => ({ entrypoint })),
    env.remove("--env-rm <name>", "remove a variable"),
    env.load("--env-file <file>", "read variables from a file of NAME=VALUE lines", readVariableFile),
    ...env.add("-e, --env <name[=value]>", "a variable; a bare name takes its value from this shell", readVariable),
    containerLabels.remove("--container-label-rm <key>", "remove a label from the containers"),
    ...containerLabels.add("--container-label <key=value>", "a label on each container", one(label)),
    setting("-u, --user <user[:group]>", "who to run as, by name or number",
      orUnset(verbatim), (user) => ({ user })),
    setting("-w, --workdir <path>", "the working directory",
      orUnset(verbatim), (workingDir) => ({ workingDir })),
    setting("--hostname <name>", "the container's host name",
      orUnset(verbatim), (hostname) => ({ hostname })),
  ],

  Network: [
    setting("--network <network>", "bridge (the default) or host",
      orUnset(oneOf("bridge", "host")), (network) => ({ network })),
    ports.remove("--publish-rm <port>", "remove the ports that match, as in 80 or name=http", portMatcher),
    ...ports.add("-p, --publish <port>",
      "[IP:][HOST:]PORT[/udp], with ranges, or published=8080,target=80,name=http; Muster picks a missing host port",
      readPorts),
  ],

  Storage: [
    mounts.remove("--mount-rm <target>", "remove the mount at this path",
      matching(verbatim, (target, mount) => mount.target === target)),
    ...mounts.add("--mount <mount>", "type=volume|bind|tmpfs,source=…,target=…[,readonly]", one(readMount)),
    ...mounts.add("-v, --volume <mount>", "[VOLUME:|/HOST/PATH:]/TARGET[:ro]", one(readVolume)),
    ...mounts.add("--tmpfs <mount>", "/TARGET[:size=64M,mode=1777]", one(readTmpfs)),
  ],

  Resources: [
    setting("--reserve-cpu <cpus>", "CPUs to set aside on the node",
      orUnset(cpus), (cpus) => ({ resources: { reservations: { cpus } } })),
    setting("--reserve-memory <size>", "memory to set aside on the node",
      orUnset(bytes), (memoryBytes) => ({ resources: { reservations: { memoryBytes } } })),
    setting("--limit-cpu <cpus>", "the most CPUs that a task may use",
      orUnset(cpus), (cpus) => ({ resources: { limits: { cpus } } })),
    setting("--limit-memory <size>", "the most memory that a task may use",
      orUnset(bytes), (memoryBytes) => ({ resources: { limits: { memoryBytes } } })),
  ],

  "Restarting and stopping": [
    setting("--restart-condition <when>", "any (the default), on-failure or none",
      orUnset(oneOf("any", "on-failure", "none")), (condition) => ({ restart: { condition } })),
    setting("--restart-delay <duration>", "the least wait before a restart",
      orUnset(duration), (delay) => ({ restart: { delay } })),
    setting("--restart-max-attempts <count>", "restarts in a row before a task fails",
      orUnset(count), (maxAttempts) => ({ restart: { maxAttempts } })),
    setting("--stop-signal <signal>", "the signal that asks a task to stop",
      orUnset(verbatim), (stopSignal) => ({ stopSignal })),
    setting("--stop-grace-period <duration>", "from that signal to SIGKILL (default: 10s)",
      orUnset(duration), (stopGracePeriod) => ({ stopGracePeriod })),
    setting("--fence-after <duration>", "stop a task whose node is cut off this long, so it never runs twice",
      orUnset(duration), (fenceAfter) => ({ fenceAfter })),
  ],
};
