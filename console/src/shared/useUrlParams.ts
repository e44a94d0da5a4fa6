/** Filters and selections live in the address, so that every view has one and survives a reload. */

import { useCallback } from "react";
import { useSearchParams } from "react-router";

export type ParamChanges = Record<string, string | number | boolean | string[] | null | undefined>;

/** The query, and a function that changes some of its fields. An empty value, or false, removes one. */
export function useUrlParams(): [URLSearchParams, (changes: ParamChanges) => void] {
  const [fields, setFields] = useSearchParams();
  const change = useCallback(
    (changes: ParamChanges) => {
      // From the location, which is ahead of the last render if two changes come at once.
      const next = new URLSearchParams(location.hash.split("?")[1]);
      for (const [name, value] of Object.entries(changes)) {
        next.delete(name);
        for (const each of [value ?? []].flat()) if (each !== "" && each !== false) next.append(name, String(each));
      }
      setFields(next, { replace: true });
    },
    [setFields],
  );
  return [fields, change];
}
