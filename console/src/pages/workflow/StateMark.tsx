import { TONES, type State } from "@/shared/states";

/** Each state has a symbol, so that colour is never the only signal. */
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
