/** Shows the plan of a remedy that starts work, and starts it. */

import { App, Button } from "antd";
import { post, type Schema } from "@/api/client";
import { useReason } from "../backfill/reasons";
import { Loaded, Problem } from "../Loaded";
import { counted, defineText } from "../text";
import { when } from "../times";
import { useWords } from "../words";
import { ConfirmRefusal } from "./ConfirmRefusal";
import { AddedValues, GivenValues } from "./GivenValues";
import { PlanNotes } from "./PlanNotes";
import { usePreview, type Sending } from "./preview";

type Cause = Schema<"RootCause">;
type Remedy = Schema<"FixView">;
type Plan = Schema<"SubmitResult">;

const LISTED = 8;

const useText = defineText({
  affects: [
    (count: number) => `This affects ${counted(count, "instance")}:`,
    (count: number) => `将影响 ${count} 个实例：`,
  ],
  more: [(count: number) => `and ${count.toLocaleString("en")} more`, (count: number) => `及另外 ${count} 个`],
  latest: [
    "They move to the online version, which is not the one that they ran with.",
    "将改用当前上线的版本，而不是实例原来的版本。",
  ],
  marks: ["Success is recorded without running anything.", "只记录为成功，不会实际运行。"],
  stales: [
    (count: number) => `${counted(count, "instance")} that read them will become stale.`,
    (count: number) => `读取过它们的 ${count} 个实例将变为数据过期。`,
  ],
  leftOut: [
    (count: number) => `Left out: ${count.toLocaleString("en")}.`,
    (count: number) => `另有 ${count} 个不运行。`,
  ],
  nothing: ["There is nothing to run.", "没有需要运行的实例。"],
  started: ["Started", "已开始运行"],
});

interface RemedyDialogProps {
  cause: Cause;
  remedy: Remedy;
  verb: string;
  onClose: () => void;
}

export function RemedyDialog({ cause, remedy, verb, onClose }: RemedyDialogProps) {
  const [text, words, { message }] = [useText(), useWords(), App.useApp()];
  const { plan, unedited, values, added, doing, isReady } = usePreview({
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
        <Problem error={plan.error} />
      ) : (
        <Loaded query={plan}>{(shown) => <PlanSummary plan={shown} remedy={remedy} />}</Loaded>
      )}
      <GivenValues entries={unedited?.instances ?? []} {...values} />
      {remedy.action !== "mark_success" && <AddedValues {...added} />}
      {doing.error && <ConfirmRefusal error={doing.error} />}
      <div className="toolbar end">
        <Button onClick={onClose}>{words.cancel}</Button>
        <Button
          type="primary"
          disabled={!isReady || !plan.data?.instances.length}
          loading={doing.isPending}
          onClick={() => doing.mutate()}
        >
          {verb}
        </Button>
      </div>
    </div>
  );
}

function launch(cause: Cause, remedy: Remedy, manner: Sending): Promise<Plan> {
  const workflow = `${cause.space}/${cause.workflow}`;
  const [from = cause.bizdate, to = cause.bizdate] = remedy.dates ?? [];
  const one = cause.id == null ? { slot: cause.slot } : { id: cause.id };
  const workflows = [workflow];
  switch (remedy.action) {
    case "resume": {
      const state = [cause.kind as "failed" | "suspended" | "cancelled"];
      const which = remedy.dates ? { from, to, state } : one;
      return post("/resumptions", { ...manner, workflows, ...which, latest: remedy.latest || undefined });
    }
    case "mark_success": {
      const { dry_run, confirmed, request_id } = manner;
      return post("/marks", {
        dry_run,
        confirmed,
        request_id,
        ...(remedy.ids?.length ? { ids: remedy.ids } : { workflows, ...one }),
      });
    }
    case "repair":
      return post("/repairs", { ...manner, space: cause.space, ...(remedy.dates && { from, to }) });
    case "backfill":
      return post("/backfills", { ...manner, workflows, from, to, only_unsuccessful: true, only_due: true });
    default:
      return post("/runs", { ...manner, workflow, slot: cause.slot });
  }
}

function PlanSummary({ plan, remedy }: { plan: Plan; remedy: Remedy }) {
  const text = useText();
  const reason = useReason();
  const { instances, stale = [], left_out: leftOut = [] } = plan;
  return (
    <div className="stack">
      {instances.length ? text.affects(instances.length) : text.nothing}
      {instances.length > 0 && (
        <ul className="remedy-plan">
          {instances.slice(0, LISTED).map((each, place) => (
            <li key={place}>
              {each.space}/{each.workflow} <span className="muted">{when(each)}</span>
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
          {text.leftOut(leftOut.length)} {leftOut[0].workflow} {when(leftOut[0])}: {reason(leftOut[0].reason)}
        </span>
      )}
    </div>
  );
}
