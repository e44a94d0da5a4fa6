/** Typed calls of the API. The types are generated from its OpenAPI description. */

import { language } from "@/shared/preferences";
import { ApiError } from "./errors";
import type { components, paths } from "./schema";

const PREFIX = "/api/v1";

export type Schema<Name extends keyof components["schemas"]> = components["schemas"][Name];

type Method = "get" | "post";
type Route<M extends Method> = {
  [P in keyof paths]: P extends `${typeof PREFIX}${infer Rest}` ? (paths[P][M] extends object ? Rest : never) : never;
}[keyof paths];
type Call<M extends Method, R> = paths[`${typeof PREFIX}${R & string}` & keyof paths][M];
type Part<C, Where extends string> = C extends { parameters: { [W in Where]?: infer P } }
  ? [NonNullable<P>] extends [never]
    ? unknown
    : NonNullable<P>
  : unknown;
type JsonResponse<C> = C extends { responses: { 200: { content: { "application/json": infer A } } } } ? A : never;
type Body<C> = C extends { requestBody?: { content: { "application/json": infer B } } } ? B : unknown;

export type GetRoute = Route<"get">;
export type PostRoute = Route<"post">;
/** The path's parameters together with the query, or with the body. */
export type GetFields<R extends GetRoute> = Part<Call<"get", R>, "path"> & Part<Call<"get", R>, "query">;
export type PostFields<R extends PostRoute> = Part<Call<"post", R>, "path"> & Body<Call<"post", R>>;
export type GetResponse<R extends GetRoute> = JsonResponse<Call<"get", R>>;
export type PostResponse<R extends PostRoute> = JsonResponse<Call<"post", R>>;

let csrf = "";

export function setCsrf(token: string | null | undefined): void {
  csrf = token ?? "";
}

export async function get<R extends GetRoute>(
  route: R,
  fields?: GetFields<R>,
  signal?: AbortSignal,
): Promise<GetResponse<R>> {
  return (await send(apiUrl(route, fields), { signal })).json();
}

export async function post<R extends PostRoute>(route: R, fields?: PostFields<R>): Promise<PostResponse<R>> {
  const [path, rest] = fillPath(route, fields);
  const headers = { "Content-Type": "application/json", "Dawnline-Csrf": csrf };
  return (await send(path, { method: "POST", headers, body: JSON.stringify(rest) })).json();
}

export function apiUrl<R extends GetRoute>(route: R, fields?: GetFields<R>): string {
  const [path, rest] = fillPath(route, fields);
  const pairs = Object.entries(rest).flatMap(([name, value]) =>
    [value ?? []].flat().map((each) => [name, String(each)]),
  );
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/** Returns a `request_id`. Browsers do not offer `crypto.randomUUID` over plain HTTP. */
export function newRequestId(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function fillPath(route: string, fields: unknown): [string, Record<string, unknown>] {
  const given = new Map(Object.entries(fields ?? {}));
  const path = route.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = given.get(name);
    given.delete(name);
    return encodeURIComponent(String(value));
  });
  // Relative, so that a proxy may serve the console under a path.
  return [`.${PREFIX}${path}`, Object.fromEntries(given)];
}

async function send(url: string, options: RequestInit): Promise<Response> {
  const headers = { ...options.headers, "Accept-Language": language.get() };
  const response = await fetch(url, { ...options, headers }).catch((error: Error) => {
    throw error.name === "AbortError" ? error : new ApiError(0, error.message);
  });
  if (!response.ok) {
    const body = await response.json().catch(() => ({ error: `${response.status} ${response.statusText}` }));
    throw new ApiError(response.status, body.error, body);
  }
  return response;
}
