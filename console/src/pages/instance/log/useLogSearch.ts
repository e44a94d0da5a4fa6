/** Searches a whole log. Each request scans a limited range. */

import { useEffect, useMemo, useRef, useState } from "react";
import { get } from "@/api/client";

type Progress =
  | { is: "idle" }
  | { is: "searching"; at: number; match?: number }
  | { is: "found"; match: number }
  | { is: "none" | "noMore" }
  | { is: "failed"; error: Error };

export function useLogSearch(attempt: number, onFound: (offset: number) => void) {
  const [wanted, setWanted] = useState({ text: "", match_case: false });
  const [progress, setProgress] = useState<Progress>({ is: "idle" });
  const searching = useRef<AbortController>(null);
  useEffect(() => () => searching.current?.abort(), []);
  const match = "match" in progress ? progress.match : undefined;
  const pattern = useMemo(() => {
    const literal = wanted.text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return literal ? new RegExp(`(${literal})`, wanted.match_case ? "" : "i") : undefined;
  }, [wanted]);

  function want(changes: Partial<typeof wanted>) {
    searching.current?.abort();
    setWanted({ ...wanted, ...changes });
    setProgress({ is: "idle" });
  }

  /** Searches from the current match, or else from the start or end of the log. */
  async function find(backwards: boolean) {
    if (!wanted.text) return;
    searching.current?.abort();
    const { signal } = (searching.current = new AbortController());
    let offset: number | null = backwards ? (match ?? Number.MAX_SAFE_INTEGER) : (match ?? -1) + 1;
    try {
      while (offset !== null) {
        const step: { found: number | null; next: number | null } = await get(
          "/attempts/{attempt}/log/search",
          { attempt, ...wanted, offset, backwards },
          signal,
        );
        if (step.found !== null) {
          setProgress({ is: "found", match: step.found });
          return onFound(step.found);
        }
        offset = step.next;
        setProgress({ is: "searching", at: offset ?? 0, match });
      }
      setProgress({ is: match === undefined ? "none" : "noMore" });
    } catch (error) {
      if (!signal.aborted) setProgress({ is: "failed", error: error as Error });
    }
  }

  return { wanted, want, find, progress, match, pattern };
}
