import { beforeAll, expect, it } from "vitest";
import { describeUnless } from "../support/requirements.ts";
import { CORPUS, convertCorpus, FORMATS, type Outcome } from "./corpus.ts";
import { isInstalled, ORACLES } from "./oracles.ts";
import { read, scratch } from "./support.ts";

const LEAST = { compose: 31, nomad: 13, kubernetes: 17 };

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
        expect(await read(JSON.stringify(workload))).toMatchObject({ ...workload, notes: expect.anything() });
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
