import fc from "fast-check";
import { expect, it } from "vitest";
import { hasRoomForDynamicPorts, pickHostPorts } from "./ports.ts";

it("picks distinct free ports exactly when the filter says that there is room", () => {
  const free = fc.uniqueArray(fc.integer({ min: 20_000, max: 20_005 }), { maxLength: 4 });
  const published = fc.option(fc.integer({ min: 20_000, max: 20_005 }), { nil: undefined, freq: 2 });
  const ports = fc.array(fc.record({ published, protocol: fc.constant("tcp") }), { maxLength: 4 });
  const all = Array.from({ length: 12_000 }, (_, index) => [`${20_000 + index}/tcp`, []]);
  const property = fc.property(free, ports, fc.nat(), (free, ports, id) => {
    const usage = { ports: new Map(all) };
    for (const number of free) usage.ports.delete(`${number}/tcp`);
    const left = free.filter((number) => !ports.some((port) => port.published === number));
    const dynamic = ports.filter((port) => port.published === undefined);
    const picked = pickHostPorts(usage, { ports }, id.toString(16))?.filter((_, index) => !ports[index].published);
    expect(hasRoomForDynamicPorts(usage, { ports })).toBe(dynamic.length <= left.length);
    expect(picked !== undefined).toBe(dynamic.length <= left.length);
    if (picked) expect(left.filter((number) => picked.includes(number))).toHaveLength(dynamic.length);
  });
  fc.assert(property, { seed: 1 });
});
