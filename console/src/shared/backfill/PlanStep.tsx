import { Alert, Button, Skeleton, Spin, Tabs } from "antd";
import { useRef, useState } from "react";
import { useNavigate } from "react-router";
import { newRequestId } from "@/api/client";
import { ApiError, hasStatus } from "@/api/errors";
import { refresh } from "@/api/queries";
import { links } from "../links";
import { ConfirmError, isPlanChanged } from "../plans/ConfirmError";
import { GivenValues } from "../plans/GivenValues";
import { PlanNotes } from "../plans/PlanNotes";
import { instanceLabel } from "../times";
import { ErrorAlert } from "../ui/QueryResult";
import { NO_EDITS, workflowOf, type Edits } from "./edits";
import type { MissingUpstream } from "./fields";
import { InstanceList } from "./InstanceList";
import { useText } from "./text";
import { send, usePlans, type Fields, type Plan, type Route } from "./usePlans";
import { VirtualTable } from "./VirtualTable";
import { WorkflowList } from "./WorkflowList";

interface PlanStepProps {
  route: Route;
  options: Fields;
  edits: Edits;
  onEdit: (edits: Edits) => void;
  onFix: (missing: MissingUpstream) => void;
  onBack: () => void;
  onClose: () => void;
}

export function PlanStep({ route, options, edits, onEdit, onFix, onBack, onClose }: PlanStepProps) {
  const [text, navigate] = [useText(), useNavigate()];
  const plans = usePlans(route, options, edits);
  const { listed, shown, settled, error, isBusy } = plans;
  const [isSending, setSending] = useState(false);
  const [refusal, setRefusal] = useState<Error>();
  const sent = useRef({ subject: "", id: "" });

  async function start(plan: Plan) {
    // Reuse the request id for the same plan, so that a retry after a lost answer starts it only once.
    const subject = plan.digest + plans.fields;
    if (sent.current.subject !== subject) sent.current = { subject, id: newRequestId() };
    setSending(true);
    setRefusal(undefined);
    try {
      const fields = { ...JSON.parse(plans.fields), confirmed: plan.digest, request_id: sent.current.id };
      const { operation } = await send(route, fields);
      void refresh();
      onClose();
      if (operation != null) void navigate(links.operation(operation));
    } catch (failure) {
      setRefusal(failure as Error);
      if (hasStatus(failure, 400, 409)) void plans.again();
      setSending(false);
    }
  }

  const lacking = error instanceof ApiError ? error.details.lacking : undefined;
  const tickAgain = () => onEdit({ ...NO_EDITS, values: edits.values });
  const fixes = (
    <div className="toolbar plan-fixes">
      {/* What was unticked stays out whatever `upstream` adds, so only a tick brings it back. */}
      {plans.isErrorOfEdits ? (
        <Button onClick={tickAgain}>{text.tickAgain}</Button>
      ) : (
        <Button onClick={() => onFix("upstream")}>{text.upstream}</Button>
      )}
      <Button onClick={() => onFix("ignore")}>{text.ignore}</Button>
    </div>
  );

  const tab = (name: string, count: number) => `${name} (${count.toLocaleString("en")})`;
  const running = plans.isEmpty ? [] : (shown?.instances ?? []);
  const [leftOut, stale] = [shown?.left_out ?? [], plans.isEmpty ? [] : (shown?.stale ?? [])];
  const tabs = listed && [
    {
      key: "instances",
      label: tab(text.inOrder, running.length),
      children: <InstanceList listed={listed.instances} {...{ running, edits, onEdit, isBusy }} />,
    },
    {
      key: "tasks",
      label: text.byWorkflow,
      children: <WorkflowList groups={plans.groups} given={options.params ?? {}} {...{ edits, onEdit }} />,
    },
    {
      key: "left",
      label: tab(text.leftOut, leftOut.length),
      children: (
        <div className="plan-pane column">
          <VirtualTable
            label={text.leftOut}
            items={leftOut}
            widths="2fr 150px 4fr"
            head={[text.workflow, text.bizdate, text.reason]}
            cells={(each) => [workflowOf(each), instanceLabel(each), each.reason]}
            empty={text.noneLeftOut}
          />
        </div>
      ),
    },
    {
      key: "stale",
      label: tab(text.stale, stale.length),
      children: (
        <div className="plan-pane column">
          {stale.length > 0 && <span className="muted">{text.staleHint}</span>}
          <VirtualTable
            label={text.stale}
            items={stale}
            widths="2fr 3fr"
            head={[text.workflow, text.bizdate]}
            cells={(each) => [workflowOf(each), instanceLabel(each)]}
            empty={text.noneStale}
          />
        </div>
      ),
    },
  ];

  return (
    <div className="stack">
      {refusal && (isPlanChanged(refusal) || !error) && <ConfirmError error={refusal} />}
      {!tabs && isBusy && <Skeleton active title={false} paragraph={{ rows: 6 }} />}
      <PlanNotes instances={running} leftOut={leftOut} />
      {tabs && <Tabs size="small" items={tabs} destroyOnHidden />}
      {listed && (
        <GivenValues
          entries={listed.instances}
          typed={edits.values}
          onType={(values) => onEdit({ ...edits, values })}
        />
      )}
      {lacking ? (
        <Alert
          type="warning"
          showIcon
          title={text.lacking}
          description={
            <>
              <div className="lines">{lacking.join("\n")}</div>
              {fixes}
            </>
          }
        />
      ) : (
        error && (
          <ErrorAlert error={error} title={text.noPlan} action={<Button onClick={plans.again}>{text.retry}</Button>} />
        )
      )}
      <div className="toolbar">
        <div className="plan-summary" role="status" aria-busy={isBusy}>
          {isBusy ? (
            <>
              <Spin size="small" /> {text.planning}
            </>
          ) : settled ? (
            <Summary plan={settled} fields={plans.fields} />
          ) : (
            !error && (listed?.instances.length ? text.nothingTicked : text.nothingToDo)
          )}
        </div>
        <Button onClick={onBack}>{text.back}</Button>
        <Button
          type="primary"
          disabled={!settled?.instances.length}
          loading={isSending}
          onClick={() => settled && start(settled)}
        >
          {settled ? text.start(settled.instances.length) : text.startIdle}
        </Button>
      </div>
    </div>
  );
}

function Summary({ plan, fields }: { plan: Plan; fields: string }) {
  const text = useText();
  const { params, ignore_dependencies, start_at } = JSON.parse(fields) as Fields;
  const values = Object.keys(params ?? {}).length;
  const notes = [
    plan.stale?.length && text.staleAfter(plan.stale.length),
    values && text.valuesGiven(values),
    ignore_dependencies && text.ignoring,
    start_at && text.beginsAt(start_at.replace("T", " ")),
  ];
  return (
    <>
      <strong>{text.summary(plan.instances.length, new Set(plan.instances.map(workflowOf)).size)}</strong>{" "}
      {notes.filter(Boolean).join(" ")}
    </>
  );
}
