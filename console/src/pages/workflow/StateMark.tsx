import { TONES, type State } from "@/shared/states";

/** So that no state is told by its colour alone. */
const SIGNS: Partial<Record<State, string>> = {
  waiting: "·",
  queued: "…",
  running: "▸",
  retrying: "↻",
  success: "✓",
  skipped: "»",
  failed: "✕",
  blocked: "↑",
  not_taken: "–",
  cancelled: "■",
  frozen: "*",
  suspended: "‖",
  not_triggered: "!",
};

export function StateMark({ state, stale }: { state: State; stale?: boolean }) {
  return <span className={`mark ${TONES[state]} ${state}${stale ? " stale" : ""}`} data-sign={SIGNS[state]} />;
}
