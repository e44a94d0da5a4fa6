/** Filters and selections are kept in the URL, so that every view can be linked and survives a reload. */

import { useCallback } from "react";
import { useSearchParams } from "react-router";

export type ParamChanges = Record<string, string | number | boolean | string[] | null | undefined>;

/** Returns the URL's parameters and a function that changes some. An empty value or false removes a parameter. */
export function useUrlParams(): [URLSearchParams, (changes: ParamChanges) => void] {
  const [fields, setFields] = useSearchParams();
  const change = useCallback(
    (changes: ParamChanges) => {
      // Read the location itself, which is newer than the last render when two changes come at once.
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
