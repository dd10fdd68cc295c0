import { expect, it } from "vitest";
import { type Line, paint, render } from "./line.ts";
import { table } from "./table.ts";

type Row = [name: Line, reason: string];

const lines = (rows: Row[]) =>
  table<Row>({ NAME: ([name]) => name, REASON: ([, reason]) => reason }, rows).map((line) => render(line));

it("lines columns up by what is shown, whatever is coloured or escaped", () => {
  expect(
    lines([
      [paint("good", "web"), "one"],
      ["a\x1b", "two"],
    ]),
  ).toEqual(["NAME      REASON", "web       one", "a\\u001b   two"]);
});

it("leaves no space after a row's last word", () => {
  expect(lines([["db", ""]])).toEqual(["NAME   REASON", "db"]);
});

it("shows the headings of an empty list", () => {
  expect(lines([])).toEqual(["NAME   REASON"]);
});
