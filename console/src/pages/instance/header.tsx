import { EllipsisOutlined, LeftOutlined, RightOutlined } from "@ant-design/icons";
import { Button, Dropdown } from "antd";
import { useState } from "react";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { BackfillDialog } from "@/shared/backfill/BackfillDialog";
import { links } from "@/shared/links";
import { hasRole } from "@/shared/session";
import { StateTag } from "@/shared/states";
import { instanceLabel } from "@/shared/times";
import { IconButton } from "@/shared/ui/buttons";
import { useUrlParams } from "@/shared/useUrlParams";
import type { Overview, Task } from "./tasks";
import { useText } from "./text";
import { useAvailableActions } from "./useAvailableActions";

export function Breadcrumb({ overview: { space, called_by: caller } }: { overview: Overview }) {
  const text = useText();
  if (!caller) return space;
  return (
    <Link to={links.instance(caller, caller.task)} aria-label={`${text.calledBy} ${caller.workflow}`}>
      {caller.space} / {caller.workflow} : {caller.task}
    </Link>
  );
}

export function InstanceStatus({ overview }: { overview: Overview }) {
  const text = useText();
  const { instance } = overview;
  const isTest = (instance?.version ?? 0) < 0;
  return (
    <>
      <span className="stepper">
        <Step to={overview.previous} label={text.previous} icon={<LeftOutlined aria-hidden />} />
        <strong>{instanceLabel(overview)}</strong>
        <Step to={overview.next} label={text.next} icon={<RightOutlined aria-hidden />} />
      </span>
      <span data-testid="instance-state">
        <StateTag state={instance?.state ?? "not_run"} stale={instance?.stale} />
      </span>
      {instance?.adhoc && <span className="tag cold">{text.adhoc}</span>}
      {overview.online_version == null && !isTest && <span className="tag idle">{text.offline}</span>}
    </>
  );
}

/** Links to the previous or next date. Keeps the view and the task, so that dates can be compared. */
function Step({ to, label, icon }: { to: Schema<"PlannedInstance"> | null; label: string; icon: React.ReactNode }) {
  const [urlParams] = useUrlParams();
  if (!to) return null;
  const kept = [...urlParams].filter(([name]) => ["view", "tab", "panel"].includes(name));
  const link = [links.instance(to, urlParams.get("task")), ...(kept.length ? [new URLSearchParams(kept)] : [])];
  return (
    <Link to={link.join("&")} aria-label={label} title={`${label}: ${instanceLabel(to)}`}>
      {icon}
    </Link>
  );
}

export function Actions({ overview, tasks }: { overview: Overview; tasks: Task[] }) {
  const text = useText();
  const [isBackfilling, setBackfilling] = useState(false);
  const { space, workflow, bizdate } = overview;
  const reference = `${space}/${workflow}`;
  const actions = useAvailableActions(overview).forInstance(tasks);
  const mayBackfill = hasRole(overview.role, "operator") && overview.online_version && !overview.instance?.adhoc;
  const more = [
    ...(mayBackfill ? [{ key: "backfill", label: text.backfillFrom, onClick: () => setBackfilling(true) }] : []),
    { key: "graph", label: <Link to={links.graph(space, workflow)}>{text.dependencies}</Link> },
    { key: "runs", label: <Link to={links.runs({ workflow: reference })}>{text.allRuns}</Link> },
    ...actions.filter(({ key }) => key === "delete"),
  ];
  return (
    <>
      <Link className="to-workflow" to={links.workflow(space, workflow)}>
        {text.workflow}
      </Link>
      {actions
        .filter(({ key }) => key !== "delete")
        .map(({ key, label, danger, onClick }) => (
          <Button key={key} type={["resume", "release"].includes(key) ? "primary" : "default"} {...{ danger, onClick }}>
            {label}
          </Button>
        ))}
      <Dropdown trigger={["click"]} menu={{ items: more }}>
        <IconButton label={text.moreActions} icon={<EllipsisOutlined />} />
      </Dropdown>
      {isBackfilling && (
        <BackfillDialog
          workflows={[reference]}
          from={bizdate}
          to={bizdate}
          downstream
          onClose={() => setBackfilling(false)}
        />
      )}
    </>
  );
}
