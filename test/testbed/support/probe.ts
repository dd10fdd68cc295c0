// Tries one health check and prints the result. A program of its own, since only its host can reach a container.
import { DockerRuntime } from "../../../agent/runtimes/docker/index.ts";

const { id, launch, probe } = JSON.parse(process.argv[2] ?? "");
const runtime = new DockerRuntime(process.env.DOCKER_HOST, { folder: "/nonexistent" });
process.stdout.write(JSON.stringify(await runtime.probe(id, launch, probe, 5_000)));
