/** Components that the operation list and the operation page share. */

import dayjs from "dayjs";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { links } from "@/shared/links";
import { StateTag, TONE_COLOURS, TONES, useStateLabels } from "@/shared/states";
import { useOperationText } from "./text";
import "./operations.css";

export type Summary = Schema<"OperationSummary">;

export const ITEM_STATES = [
  "success",
  "failed",
  "not_triggered",
  "not_run",
  "cancelled",
  "running",
  "pending",
] as const;

export function countInstances({ counts }: Summary) {
  const all = Object.values(counts).reduce((sum, each) => sum + each, 0);
  return { all, ended: all - (counts.running ?? 0) - (counts.pending ?? 0) };
}

export function datesOf({ terms: { first, last } }: Summary): string {
  return first === last ? (first ?? "") : `${first} – ${last}`;
}

export function OperationState({ state }: Pick<Summary, "state">) {
  const text = useOperationText();
  return state === "scheduled" ? <span className="tag cold">{text.scheduled}</span> : <StateTag state={state} />;
}

/** Shows a time in the browser's zone, because an operation can span workflows in several zones. */
export function LocalTime({ time }: { time: string }) {
  return (
    <time className="nowrap" dateTime={time} title={dayjs(time).format("YYYY-MM-DD HH:mm:ss Z")}>
      {dayjs(time).format("YYYY-MM-DD HH:mm:ss")}
    </time>
  );
}

export function ProgressBar({ operation }: { operation: Summary }) {
  const states = useStateLabels();
  const present = ITEM_STATES.filter((state) => operation.counts[state]);
  const label = present.map((state) => `${states[state]} ${operation.counts[state]}`).join(", ");
  return (
    <div className="operation-bar" role="img" aria-label={label} title={label}>
      {present.map((state) => (
        <span
          key={state}
          className={state === "running" ? "under-way" : undefined}
          style={{
            flexGrow: operation.counts[state],
            backgroundColor: state === "pending" ? undefined : TONE_COLOURS[TONES[state]],
          }}
        />
      ))}
    </div>
  );
}

export function WorkflowLinks({ operation, most }: { operation: Summary; most?: number }) {
  const text = useOperationText();
  const named = operation.workflows.slice(0, most);
  const others = operation.workflow_count - named.length;
  return (
    <span className="operation-workflows">
      {named.map((whole) => {
        const [space = "", name = ""] = whole.split("/");
        return (
          <Link key={whole} to={links.workflow(space, name)} title={whole}>
            {name}
          </Link>
        );
      })}
      {others > 0 && <span className="muted">{text.others(others)}</span>}
    </span>
  );
}
