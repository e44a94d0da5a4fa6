/** Loads two plans: the plan of the options, which is listed, and the plan with the user's edits, which runs. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { post, type Schema } from "@/api/client";
import { useDebounced } from "../hooks";
import { byWorkflow, toFields, type Edits } from "./edits";

export type Route = "/backfills" | "/repairs";
export type Fields = Partial<Schema<"BackfillRequest">>;
export type Plan = Schema<"SubmitResult">;

const PAUSE_MS = 300;
const PAUSE_MS_PER_INSTANCE = 0.02;

export function send(route: Route, fields: Fields): Promise<Plan> {
  return post(route, fields as Schema<"BackfillRequest">);
}

/** Never refetches by itself, and is dropped with the dialog. `fields` is JSON, which is quick to compare. */
function useDryRun(route: Route, fields: string, enabled: boolean, keep: boolean) {
  return useQuery({
    queryKey: [route, fields],
    queryFn: () => send(route, { ...JSON.parse(fields), dry_run: true }),
    enabled,
    staleTime: Infinity,
    gcTime: 0,
    structuralSharing: false,
    refetchOnWindowFocus: false,
    refetchOnReconnect: false,
    placeholderData: keep ? keepPreviousData : undefined,
  });
}

export function usePlans(route: Route, options: Fields, edits: Edits) {
  const plain = JSON.stringify(options);
  const listed = useDryRun(route, plain, true, false);
  const groups = useMemo(() => byWorkflow(listed.data?.instances ?? []), [listed.data]);
  const { fields, isEmpty } = useMemo(() => {
    const { omit, params, isEmpty } = toFields(edits, groups);
    const own = JSON.parse(plain) as Fields;
    const isEdited = omit.length > 0 || Object.keys(params).length > 0;
    const fields = isEdited ? JSON.stringify({ ...own, omit, params: { ...own.params, ...params } }) : plain;
    return { fields, isEmpty };
  }, [plain, edits, groups]);

  // Wait for a pause in the edits, because the server takes seconds to make a large plan.

  const pause = PAUSE_MS + PAUSE_MS_PER_INSTANCE * (listed.data?.instances.length ?? 0);
  const paused = useDebounced(fields, pause);
  const isPausing = fields !== plain && fields !== paused;
  const edited = useDryRun(route, fields, !isEmpty && !isPausing, true);

  const isBusy = listed.isFetching || (!isEmpty && (isPausing || edited.isFetching));
  const error = isBusy ? null : (listed.error ?? (isEmpty ? null : edited.error));
  return {
    listed: listed.data,
    groups,
    /** For display only. While loading, this may be the plan of earlier edits. */
    shown: (isEmpty ? undefined : edited.data) ?? listed.data,
    /** The plan of exactly these `fields`, once it has loaded. */
    settled: isBusy || error || isEmpty || edited.isPlaceholderData ? undefined : edited.data,
    fields,
    isEmpty,
    isBusy,
    error,
    isErrorOfEdits: !listed.error,
    again: () => Promise.all([listed.refetch(), fields !== plain && !isEmpty && edited.refetch()]),
  };
}
