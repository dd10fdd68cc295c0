import { printable } from "../../schemas/primitives/printable.ts";

export const number = (value: number) => value.toLocaleString("en");

export const plural = (count: number, noun: string) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** The API's messages are clauses, made to follow a colon. */
export const sentence = (clause: string) => `${printable(clause).replace(/^./, (first) => first.toUpperCase())}.`;

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));
