import { useEffect } from "react";
import { useUrlParams } from "@/shared/useUrlParams";
import type { DraftState } from "../drafts/Draft";

/** The first is the default. A file that does not read as YAML can only be edited as text. */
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
