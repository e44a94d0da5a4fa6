/** Query hooks that refetch when the server's data changes. */

import { keepPreviousData, QueryClient, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { language } from "@/shared/preferences";
import { get, type GetFields, type GetRoute, type GetResponse } from "./client";

const AT_LEAST_EVERY_MS = 60_000;

export const queryClient = new QueryClient({
  // A server on localhost is reachable even when the browser is offline.
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

export interface QueryOptions {
  enabled?: boolean;
  /** For expensive queries: refetch at this interval instead of after every event. */
  everyMs?: number;
  /** Keep showing the previous result while a query with other fields loads. */
  keep?: boolean;
}

function querySettings({ enabled, everyMs, keep }: QueryOptions) {
  return {
    enabled,
    meta: { live: everyMs === undefined },
    refetchInterval: everyMs ?? AT_LEAST_EVERY_MS,
    staleTime: everyMs ?? 0,
    placeholderData: keep ? keepPreviousData : undefined,
  };
}

export function useGet<R extends GetRoute>(route: R, fields?: GetFields<R>, options: QueryOptions = {}) {
  return useQuery<GetResponse<R>>({
    queryKey: [route, fields, language.use()],
    queryFn: ({ signal }) => get(route, fields, signal),
    ...querySettings(options),
  });
}

type Item<R extends GetRoute> = GetResponse<R> extends { items: (infer T)[] } ? T : never;

/** A list that is paged by `after` and `next`. Its `data` is the items of all pages so far. */
export function usePages<R extends GetRoute>(route: R, fields?: GetFields<R>, options: QueryOptions = {}) {
  return useInfiniteQuery({
    queryKey: [route, fields, language.use(), "pages"],
    queryFn: async ({ signal, pageParam }) => {
      const page = await get(route, { ...(fields as object), after: pageParam } as GetFields<R>, signal);
      return page as { items: Item<R>[]; next: unknown };
    },
    initialPageParam: undefined as unknown,
    getNextPageParam: (page) => page.next,
    select: (data) => data.pages.flatMap((page) => page.items),
    ...querySettings(options),
  });
}

/** Refetches the queries on screen, and resolves when they have loaded. */
export function refresh(which: "live" | "all" = "live"): Promise<void> {
  return queryClient.invalidateQueries({ predicate: (query) => which === "all" || query.meta?.live === true });
}
