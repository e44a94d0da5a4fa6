import { Button } from "antd";
import { useCommonText } from "@/shared/i18n/text";
import { useInstanceActions } from "@/shared/instances/actions";
import type { Target } from "@/shared/instances/requests";
import { useHistoryText } from "./text";
import type { Route, Row } from "./useSearch";

const ACTIVE = ["waiting", "frozen", "running", "suspended"];

/** An action applies to the instance's current state, whichever of its runs was selected. */
const APPLIES = {
  rerun: () => true,
  resume: (row: Row<Route>) => row.instance_state !== "success",
  markSuccess: (row: Row<Route>) => row.instance_state !== "success" || ("stale" in row && row.stale),
  kill: (row: Row<Route>) => ACTIVE.includes(row.instance_state) && !("task" in row && row.state === "success"),
};

/** Returns one target per instance. For attempts, the target also names their tasks. */
function targetsOf(rows: Row<Route>[]): Target[] {
  const targets = new Map<number, Target>();
  for (const row of rows) {
    const { instance: id, space, workflow, slot, bizdate, grain } = row;
    const only = "task" in row ? [...new Set([...(targets.get(id)?.only ?? []), row.task])].sort() : undefined;
    targets.set(id, { id, space, workflow, slot, bizdate, grain, only });
  }
  return [...targets.values()];
}

export function BulkActions({ rows, onDone }: { rows: Row<Route>[]; onDone: () => void }) {
  const [text, common] = [useHistoryText(), useCommonText()];
  const actions = useInstanceActions();
  return (
    <>
      {(["rerun", "resume", "markSuccess", "kill"] as const).map((verb) => {
        const targets = targetsOf(rows.filter(APPLIES[verb]));
        return (
          <Button
            key={verb}
            size="small"
            danger={verb === "kill"}
            disabled={targets.length === 0}
            onClick={async () => (await actions[verb](targets)) && onDone()}
          >
            {common[verb]}
          </Button>
        );
      })}
      <span className="muted">{rows.length ? text.selected(rows.length) : text.selectHint}</span>
    </>
  );
}
