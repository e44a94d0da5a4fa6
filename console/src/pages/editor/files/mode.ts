import { useEffect } from "react";
import { useUrlParams } from "@/shared/useUrlParams";
import type { DraftState } from "../drafts/Draft";

/** The editor's mode, kept in the URL. The first mode is the default. Invalid YAML forces the YAML mode. */
export function useMode<Mode extends string>(
  modes: [Mode, ...Mode[]],
  state: DraftState,
): [Mode, (mode: Mode) => void] {
  const [urlParams, change] = useUrlParams();
  const isUnreadable = !state.document && (!state.edited || !!state.error);
  const chosen = modes.find((each) => each === urlParams.get("mode")) ?? modes[0];
  useEffect(() => {
    if (isUnreadable && chosen !== "yaml") change({ mode: "yaml" });
  }, [isUnreadable, chosen, change]);
  return [chosen, (mode) => change({ mode: mode === modes[0] ? null : mode })];
}
