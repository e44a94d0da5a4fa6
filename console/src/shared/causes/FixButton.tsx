/** The button that fixes a root cause, after showing what the fix will affect. */

import { Button } from "antd";
import { useState } from "react";
import type { Schema } from "@/api/client";
import { defineText } from "../i18n/text";
import { useResumeOperation } from "../plans/useResumeOperation";
import { useHasRole } from "../session";
import { useAction } from "../useAction";
import { useWorkflowActions } from "../workflows/actions";
import { FixDialog } from "./FixDialog";

type Cause = Schema<"RootCause">;
type Fix = Schema<"FixView">;

const useText = defineText({
  resumeOperation: ["Resume backfill", "恢复补数据"],
  resumePaused: ["Resume", "恢复运行"],
});

export function FixButton({ cause }: { cause: Cause }) {
  const text = useText();
  const may = useHasRole();
  const resumeOperation = useResumeOperation();
  const { ask } = useAction();
  const workflows = useWorkflowActions();
  const [isBusy, setBusy] = useState(false);
  const { remedy } = cause;
  if (!remedy || !may(remedy.action === "online" ? "developer" : "operator", cause.space)) return null;

  const verb = {
    resume: text.resume,
    run: text.run,
    backfill: text.backfill,
    mark_success: text.markSuccess,
    repair: text.repair,
    unfreeze: text.unfreeze,
    online: text.online,
    resume_operation: cause.kind === "paused" ? text.resumePaused : text.resumeOperation,
  }[remedy.action];

  async function applyFix(remedy: Fix) {
    const name = `${cause.space}/${cause.workflow}${remedy.task ? `:${remedy.task}` : ""}`;
    if (remedy.action === "unfreeze") {
      await workflows.unfreeze([name]);
    } else if (remedy.action === "online") {
      await workflows.online([name]);
    } else if (remedy.operation != null) {
      await resumeOperation(remedy.operation, verb);
    } else {
      // The dialog must outlive this button, which disappears when its cause is gone.
      void ask(verb, (close) => <FixDialog {...{ cause, remedy, verb }} onClose={() => close(false)} />);
    }
  }

  return (
    <Button
      size="small"
      color="primary"
      variant="outlined"
      loading={isBusy}
      onClick={() => {
        setBusy(true);
        void applyFix(remedy).finally(() => setBusy(false));
      }}
    >
      {verb}
    </Button>
  );
}
