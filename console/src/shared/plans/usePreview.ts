/** Shows a dry run, then confirms it by its digest, so that exactly the shown plan runs. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { newRequestId } from "@/api/client";
import { refresh } from "@/api/queries";
import { useDebounced } from "../hooks";
import { isPlanChanged } from "./ConfirmError";
import { toParams, type AddedValue, type TypedValues } from "./GivenValues";

const PAUSE_MS = 300;

export interface SubmitOptions {
  dry_run: boolean;
  params: Record<string, string>;
  confirmed?: string | null;
  request_id?: string;
}

interface Options<Plan> {
  /** All that the plan depends on, other than the parameter values. */
  subject: unknown;
  send: (sending: SubmitOptions) => Promise<Plan>;
  enabled?: boolean;
  onDone: (plan: Plan) => void;
}

export function usePreview<Plan extends { digest?: string | null }>(options: Options<Plan>) {
  const { subject, send, enabled = true, onDone } = options;
  const [requestId] = useState(newRequestId);
  const [typed, setTyped] = useState<TypedValues>({});
  const [added, setAdded] = useState<AddedValue[]>([]);
  const latest = JSON.stringify(toParams(typed, added));
  const params = useDebounced(latest, PAUSE_MS);

  // Never refetch automatically, so that the plan cannot change just as the user confirms it.
  const dryRun = (values: string) => ({
    queryKey: ["plan", requestId, subject, values],
    queryFn: () => send({ dry_run: true, params: JSON.parse(values) }),
    enabled,
    gcTime: 0,
    staleTime: Infinity,
  });
  const unedited = useQuery(dryRun("{}"));
  const plan = useQuery(dryRun(params));
  const mutation = useMutation({
    mutationFn: () =>
      send({ dry_run: false, params: JSON.parse(params), confirmed: plan.data?.digest, request_id: requestId }),
    onSuccess: onDone,
    onError: (error) => isPlanChanged(error) && Promise.all([plan.refetch(), params !== "{}" && unedited.refetch()]),
    onSettled: () => void refresh(),
  });
  return {
    plan,
    /** The plan without the values that the user has typed. */
    unedited: unedited.data,
    values: { typed, onType: setTyped },
    added: { added, onChange: setAdded },
    mutation,
    isReady: enabled && plan.isSuccess && !plan.isFetching && params === latest,
  };
}
