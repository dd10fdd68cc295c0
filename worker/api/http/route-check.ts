// Compares a route's zod schemas with its line in the table that the client is typed by.
import type * as z from "zod";
import type { AnswerOf, BodyOf, QueryOf, Route } from "../../../schemas/api/routes.ts";

type Json<Schema> = { content: { "application/json": { schema: Schema } } };

/** A key with a default may be left out, and a value is what its text is read as: `true`, not `"true"`. */
type Query<Config> = Config extends { request: { query: infer S } }
  ? { [Key in keyof z.input<S>]: z.output<S>[Key & keyof z.output<S>] }
  : undefined;

type Body<Config> = Config extends { request: { body: Json<infer S> } } ? z.input<S> : undefined;

type Answer<Config> = Config extends { responses: infer Responses }
  ? { [Status in keyof Responses]: Status extends 204 ? null : Content<Responses[Status]> }[keyof Responses]
  : never;

type Content<Response> = Response extends Json<infer S> ? z.output<S> : unknown;

/** The keys are compared too, since an optional one that either side lacks doesn't stop an assignment. */
type Differs<Part, A, B> = [A, B, keyof A, keyof B] extends [B, A, keyof B, keyof A] ? never : Part;

type Problem<Config, R extends string> = R extends Route
  ?
      | Differs<`another query for ${R}`, Query<Config>, QueryOf<R>>
      | Differs<`another body for ${R}`, Body<Config>, BodyOf<R>>
      | Differs<`another answer for ${R}`, Answer<Config>, AnswerOf<R>>
  : `no line for ${R}`;

type Mismatch<Why> = [Why] extends [never] ? unknown : { "schemas/api/routes.ts has": Why };

/** Asks nothing of a route that agrees with the table. Any other lacks a property, whose type says what is wrong. */
export type AsInTable<Config extends { method: string; path: string }> = Mismatch<
  Problem<Config, `${Uppercase<Config["method"]>} ${Config["path"]}`>
>;
