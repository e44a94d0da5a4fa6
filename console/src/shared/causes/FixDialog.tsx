/** Shows the plan of a fix that runs instances, and submits it. */

import { App } from "antd";
import { post, type Schema } from "@/api/client";
import { counted, defineText } from "../i18n/text";
import { ConfirmError } from "../plans/ConfirmError";
import { AddedValues, GivenValues } from "../plans/GivenValues";
import { PlanNotes } from "../plans/PlanNotes";
import { usePreview, type SubmitOptions } from "../plans/usePreview";
import { instanceLabel } from "../times";
import { DialogFooter } from "../ui/buttons";
import { ErrorAlert, QueryResult } from "../ui/QueryResult";

type Cause = Schema<"RootCause">;
type Fix = Schema<"FixView">;
type Plan = Schema<"SubmitResult">;

const LISTED = 8;

const useText = defineText({
  affects: (count: number) => [`This affects ${counted(count, "instance")}:`, `将影响 ${count} 个实例：`],
  more: (count: number) => [`and ${count.toLocaleString("en")} more`, `及另外 ${count} 个`],
  latest: [
    "They move to the online version, which is not the one that they ran with.",
    "将改用当前上线的版本，而不是实例原来的版本。",
  ],
  marks: ["Success is recorded without running anything.", "只记录为成功，不会实际运行。"],
  stales: (count: number) => [
    `${counted(count, "instance")} that read them will become stale.`,
    `读取过它们的 ${count} 个实例将变为数据过期。`,
  ],
  leftOut: (count: number) => [`Left out: ${count.toLocaleString("en")}.`, `另有 ${count} 个不运行。`],
  nothing: ["There is nothing to run.", "没有需要运行的实例。"],
  started: ["Started", "已开始运行"],
});

interface FixDialogProps {
  cause: Cause;
  remedy: Fix;
  verb: string;
  onClose: () => void;
}

export function FixDialog({ cause, remedy, verb, onClose }: FixDialogProps) {
  const [text, { message }] = [useText(), App.useApp()];
  const { plan, unedited, values, added, mutation, isReady } = usePreview({
    subject: remedy,
    send: (sending) => launch(cause, remedy, sending),
    onDone() {
      void message.success(text.started);
      onClose();
    },
  });
  return (
    <div className="stack">
      {plan.error ? (
        <ErrorAlert error={plan.error} />
      ) : (
        <QueryResult query={plan}>{(shown) => <PlanSummary plan={shown} remedy={remedy} />}</QueryResult>
      )}
      <GivenValues entries={unedited?.instances ?? []} {...values} />
      {remedy.action !== "mark_success" && <AddedValues {...added} />}
      {mutation.error && <ConfirmError error={mutation.error} />}
      <DialogFooter
        verb={verb}
        disabled={!isReady || !plan.data?.instances.length}
        loading={mutation.isPending}
        onClick={() => mutation.mutate()}
        onCancel={onClose}
      />
    </div>
  );
}

function launch(cause: Cause, remedy: Fix, options: SubmitOptions): Promise<Plan> {
  const workflow = `${cause.space}/${cause.workflow}`;
  const [from = cause.bizdate, to = cause.bizdate] = remedy.dates ?? [];
  const one = cause.id == null ? { slot: cause.slot } : { id: cause.id };
  const workflows = [workflow];
  switch (remedy.action) {
    case "resume": {
      const state = [cause.kind as "failed" | "suspended" | "cancelled"];
      const which = remedy.dates ? { from, to, state } : one;
      return post("/resumptions", { ...options, workflows, ...which, latest: remedy.latest || undefined });
    }
    case "mark_success": {
      const { dry_run, confirmed, request_id } = options;
      return post("/marks", {
        dry_run,
        confirmed,
        request_id,
        ...(remedy.ids?.length ? { ids: remedy.ids } : { workflows, ...one }),
      });
    }
    case "repair":
      return post("/repairs", { ...options, space: cause.space, ...(remedy.dates && { from, to }) });
    case "backfill":
      return post("/backfills", { ...options, workflows, from, to, only_unsuccessful: true, only_due: true });
    default:
      return post("/runs", { ...options, workflow, slot: cause.slot });
  }
}

function PlanSummary({ plan, remedy }: { plan: Plan; remedy: Fix }) {
  const text = useText();
  const { instances, stale = [], left_out: leftOut = [] } = plan;
  return (
    <div className="stack">
      {instances.length ? text.affects(instances.length) : text.nothing}
      {instances.length > 0 && (
        <ul className="fix-plan">
          {instances.slice(0, LISTED).map((each, place) => (
            <li key={place}>
              {each.space}/{each.workflow} <span className="muted">{instanceLabel(each)}</span>
            </li>
          ))}
          {instances.length > LISTED && <li>{text.more(instances.length - LISTED)}</li>}
        </ul>
      )}
      <PlanNotes instances={instances} />
      {remedy.latest && <span>{text.latest}</span>}
      {remedy.action === "mark_success" && <span>{text.marks}</span>}
      {stale.length > 0 && <span>{text.stales(stale.length)}</span>}
      {leftOut[0] && (
        <span className="muted">
          {text.leftOut(leftOut.length)} {leftOut[0].workflow} {instanceLabel(leftOut[0])}: {leftOut[0].reason}
        </span>
      )}
    </div>
  );
}
