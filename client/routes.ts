import type { AnswerOf, BodyOf, QueryOf, Route } from "../schemas/api/routes.ts";
import type { RequestOptions } from "./http.ts";

export type Params = Record<string, string | number>;

type ParamNames<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamNames<Rest> : never;

/** The client fills in its own cluster. */
type ParamsOption<Names extends string> = [Names] extends ["cluster"]
  ? { params?: undefined }
  : { params: Record<Exclude<Names, "cluster">, string | number> };

/** The control plane refuses a key that it doesn't know, but TypeScript minds one only in an object literal. */
type Only<Wanted, Given> = Wanted & Given & Record<Exclude<keyof Given, keyof Wanted>, never>;

type QueryOption<Wanted, Given> =
  Partial<Wanted> extends Wanted ? { query?: Only<Wanted, Given> } : { query: Only<Wanted, Given> };

type BodyOption<Wanted, Given> = [Wanted] extends [undefined] ? { body?: undefined } : { body: Only<Wanted, Given> };

type Options<R extends Route, Query, Body> = Omit<RequestOptions, "query" | "body"> &
  ParamsOption<ParamNames<R>> &
  QueryOption<QueryOf<R>, Query> &
  BodyOption<BodyOf<R>, Body>;

type RouteNeedingNoOptions = { [R in Route]: object extends Options<R, unknown, unknown> ? R : never }[Route];

/** Calls a route, with what the table says that it takes. */
export interface Send {
  <R extends RouteNeedingNoOptions>(route: R): Promise<AnswerOf<R>>;
  <R extends Route, Query, Body>(route: R, options: Options<R, Query, Body>): Promise<AnswerOf<R>>;
}

/** A route's method and path. Each value is kept to one segment of the path. */
export function fillIn(route: Route, params: Params): [method: string, path: string] {
  const [method = "", template = ""] = route.split(" ");
  const path = template.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = String(params[name]);
    // A URL drops these whatever their encoding, which would aim the request at the parent.
    if (/^\.{0,2}$/.test(value)) throw new Error(`"${value}" is not a name`);
    return encodeURIComponent(value);
  });
  return [method, path];
}
