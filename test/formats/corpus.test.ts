import { beforeAll, expect, it } from "vitest";
import { useServer } from "../e2e/cluster.ts";
import { describeUnless } from "../support/requirements.ts";
import { CORPUS, convertCorpus, FORMATS, type Outcome } from "./corpus.ts";
import { isInstalled, ORACLES } from "./oracles.ts";
import { printed, read, scratch } from "./support.ts";

const LEAST = { compose: 35, nomad: 13, kubernetes: 17 };

const newCluster = useServer();

for (const format of FORMATS) {
  describeUnless(!CORPUS && "MUSTER_CORPUS", `public ${format} files`, () => {
    let outcomes: Outcome[];
    const converted = () => outcomes.filter(({ workload, inScope }) => workload && inScope);
    beforeAll(async () => {
      outcomes = await convertCorpus(format, scratch);
    });

    it("convert, or are refused with a line and a key", () => {
      expect(converted().length).toBeGreaterThanOrEqual(LEAST[format]);
      for (const problem of outcomes.flatMap(({ problems }) => problems)) expect(problem).toMatch(/^\S+:\d+: \S+: \S/);
    });

    it("read the same from their converted form", async () => {
      for (const { workload } of converted())
        expect(await read(printed(workload))).toMatchObject({ ...workload, builds: [], notes: expect.anything() });
    });

    it("are accepted by the control plane, once the values that their notes ask for exist", async () => {
      const { api } = await newCluster();
      const made = new Set<string>();
      for (const { name: file, workload } of outcomes.filter(({ workload }) => workload)) {
        const { name, notes, builds, ...stack } = workload;
        for (const [asked, kind, value] of notes.join("\n").matchAll(/muster (secret|config) create (\S+) FILE/g)) {
          if (!made.has(asked)) await api.saveValue(kind, { name: value, data: "eA==" });
          made.add(asked);
        }
        const plan = await api.applyStack(name, stack, { dryRun: true }).catch((error) => error.message);
        expect.soft(plan, file).toMatchObject({ services: stack.services.map(() => ({ action: "create" })) });
      }
    });

    if (format === "kubernetes") return;
    const { program, oracle } = ORACLES[format];
    describeUnless(!isInstalled(program) && program, `beside ${program}`, () => {
      it("mean the same", async () => {
        for (const outcome of converted()) expect(await oracle(outcome), outcome.name).toEqual([]);
      });
    });
  });
}
