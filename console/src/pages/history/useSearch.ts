/** Searches the history. Each request scans a limited range, so requests repeat until the list is full. */

import { keepPreviousData, useInfiniteQuery, type InfiniteData } from "@tanstack/react-query";
import { useEffect, useMemo, useState } from "react";
import { get, type GetFields, type Schema } from "@/api/client";
import { queryClient } from "@/api/queries";
import { knownValues } from "@/shared/filters/fields";

const PAGE = 100;
const MAX_SORTED = 300;
/** Requests per round. The table renders once per round, because rendering is slower than a request. */
const REQUESTS = 5;
const ROUNDS_BEFORE_ASKING = 8;
/** A search with more requests than this refetches at an interval instead of after every event. */
const MAX_LIVE = 5;
const EVERY_MS = 60_000;

export type Route = "/runs" | "/attempts";
export type Row<R extends Route> = { "/runs": Schema<"RunRecord">; "/attempts": Schema<"AttemptRecord"> }[R];
export type Search<R extends Route> = ReturnType<typeof useSearch<R>>;

/** Returns the filters that both histories read from the URL. */
export function commonFields<Sort extends string>(
  urlParams: URLSearchParams,
  space: string | undefined,
  sorts: readonly Sort[],
) {
  const text = (name: string) => urlParams.get(name)?.trim() || undefined;
  return {
    space,
    workflow: urlParams.getAll("workflow"),
    search: text("search"),
    owner: text("owner"),
    from: text("from"),
    to: text("to"),
    since: text("since"),
    until: text("until"),
    adhoc: urlParams.get("adhoc") === "true" || undefined,
    sort: knownValues(urlParams, "sort", sorts)[0],
    ascending: urlParams.get("ascending") === "true",
  };
}

interface Round<R extends Route> {
  items: Row<R>[];
  next: string | null;
  reached: string | null;
  requests: number;
}

async function searchRound<R extends Route>(
  route: R,
  fields: GetFields<R> & { sort?: string | null },
  after: string | undefined,
  signal: AbortSignal,
): Promise<Round<R>> {
  const items: Row<R>[] = [];
  for (let requests = 1; ; requests++) {
    const page = (await get(route, { ...fields, after }, signal)) as Omit<Round<R>, "requests">;
    items.push(...page.items);
    const isFull = !fields.sort && items.length >= PAGE;
    if (page.next === null || isFull || requests === REQUESTS) return { ...page, items, requests };
    after = page.next;
  }
}

export function useSearch<R extends Route>(
  route: R,
  fields: GetFields<R> & { sort?: string | null },
  enabled: boolean,
) {
  const signature = JSON.stringify(fields);
  const first = { signature, rows: PAGE, rounds: ROUNDS_BEFORE_ASKING };
  const [asked, ask] = useState(first);
  const wanted = asked.signature === signature ? asked : first;
  const isSorted = Boolean(fields.sort);
  const limit = isSorted ? wanted.rows : PAGE;

  const queryKey = [route, fields, limit, "search"];
  const known = queryClient.getQueryData<InfiniteData<Round<R>>>(queryKey)?.pages ?? [];
  const made = known.reduce((sum, round) => sum + round.requests, 0);
  const query = useInfiniteQuery({
    queryKey,
    queryFn: ({ signal, pageParam }) => searchRound(route, { ...fields, limit }, pageParam, signal),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    placeholderData: keepPreviousData,
    meta: { live: made <= MAX_LIVE },
    refetchInterval: EVERY_MS,
    enabled,
  });
  const { fetchNextPage, isPlaceholderData } = query;
  const pages = query.data?.pages;

  const rows = useMemo(() => {
    const found = pages?.flatMap((page) => page.items);
    return isSorted ? found?.sort((one, other) => (one.rank ?? 0) - (other.rank ?? 0)).slice(0, limit) : found;
  }, [pages, isSorted, limit]);

  const last = pages?.at(-1);
  const isFull = (rows?.length ?? 0) >= wanted.rows;
  // A sorted search must scan the whole history.
  const isUnfinished = last?.next != null && (isSorted || !isFull);
  const goesOn = isUnfinished && !query.error && (pages?.length ?? 0) < wanted.rounds;
  const isDue = goesOn && !query.isFetching && !isPlaceholderData;
  useEffect(() => {
    if (isDue) void fetchNextPage();
  }, [isDue, pages, fetchNextPage]);

  const rounds = (pages?.length ?? 0) + ROUNDS_BEFORE_ASKING;
  const hasMore = isSorted ? isFull && wanted.rows < MAX_SORTED : last?.next != null;
  return {
    query: { data: rows, error: query.error, refetch: query.refetch },
    isBusy: isPlaceholderData || goesOn,
    isUnfinished,
    isSorted,
    isLive: made <= MAX_LIVE,
    /** More rows may follow the last row shown. */
    isCut: isSorted && isFull,
    reached: last?.reached,
    searchFurther: () => (query.error ? void query.refetch() : ask({ ...wanted, rounds })),
    more: hasMore
      ? () => ask({ signature, rows: isSorted ? MAX_SORTED : (rows?.length ?? 0) + PAGE, rounds })
      : undefined,
  };
}
