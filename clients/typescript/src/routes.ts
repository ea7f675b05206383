// What each route takes and gives, derived from the generated types.

import type { Schemas } from "./api.js";

type Routes = Schemas["Routes"];

/** A method and a path, as the API's reference writes them: `"GET /v1/sessions/{id}"`. */
export type Route = keyof Routes;

export type ListRoute = { [R in Route]: [Item<R>] extends [never] ? never : R }[Route];

export type Item<R extends Route> = Routes[R]["answer"] extends {
  data: (infer Each)[];
  next: string | null;
}
  ? Each
  : never;

/** An answer about a session has its `etag`, to pass as `ifMatch`. */
export type Answer<R extends Route> = Routes[R]["answer"] extends object
  ? Routes[R]["answer"] & { readonly etag?: string }
  : Routes[R]["answer"];

export interface CallOptions {
  /** Give your own if your program may repeat the call. By default each call has a new one. */
  idempotencyKey?: string;
  /** An answer's `etag`. The write fails if the session has changed since. */
  ifMatch?: string;
  signal?: AbortSignal;
}

type Placeholders<Path> = Path extends `${string}{${infer Name}}${infer Rest}`
  ? Name | Placeholders<Rest>
  : never;

type PathOptions<R extends Route> = [Placeholders<R>] extends [never]
  ? { path?: never }
  : { path: { [Name in Placeholders<R>]: Name extends "ref" ? string | number : string } };

export type RequestOptions<R extends Route> = PathOptions<R> &
  Omit<Routes[R], "answer"> &
  CallOptions;

/** The options may be left out if none of them is required. */
export type RequestArguments<R extends Route> =
  object extends RequestOptions<R> ? [options?: RequestOptions<R>] : [options: RequestOptions<R>];

/** The options of any route, as the code that serves all of them sees them. */
export interface AnyOptions extends CallOptions {
  path?: Record<string, unknown>;
  query?: Record<string, string | number | boolean | string[] | null | undefined>;
  body?: unknown;
}
