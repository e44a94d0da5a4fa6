import { EllipsisOutlined } from "@ant-design/icons";
import { Button, Dropdown, Switch } from "antd";
import { lazy, Suspense, useState } from "react";
import { useHref } from "react-router";
import type { Schema } from "@/api/client";
import { RepairDialog } from "@/shared/backfill/RepairDialog";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { hasRole } from "@/shared/session";
import { IconButton } from "@/shared/ui/buttons";
import { useWorkflowActions } from "@/shared/workflows/actions";
import { fullName } from "@/shared/workflows/Flags";
import { RunDialog } from "@/shared/workflows/RunDialog";
import type { TabProps } from "./tabProps";

const RescheduleDialog = lazy(() => import("@/pages/editor/schedule/RescheduleDialog"));

const useText = defineText({
  timer: ["Timer", "定时"],
  switched: ["Switched by an operator; its file says otherwise", "由运维人员切换，与文件中的配置不同"],
  schedule: ["Change the schedule", "修改调度配置"],
  graph: ["Dependencies", "依赖视图"],
  instances: ["Instances", "查看实例"],
  more: ["More actions", "更多操作"],
});

export function Controls({ view, onBackfill }: { view: Schema<"WorkflowView">; onBackfill: TabProps["onBackfill"] }) {
  const [text, actions] = [useText(), useWorkflowActions()];
  const [dialog, setDialog] = useState<"run" | "repair" | "schedule">();
  const workflow = fullName(view);
  const workflows = [workflow];
  const [operates, develops] = [hasRole(view.role, "operator"), hasRole(view.role, "developer")];
  const isOffline = !view.version;
  const more = [
    { label: text.schedule, disabled: isOffline, onClick: () => setDialog("schedule") },
    { label: text.repair, disabled: isOffline, onClick: () => setDialog("repair") },
    develops && { label: text.offline, danger: true, disabled: isOffline, onClick: () => actions.offline(workflows) },
    develops && { label: text.offlineAndDelete, danger: true, onClick: () => actions.offline(workflows, true) },
  ].flatMap((item) => (item ? [{ ...item, key: item.label }] : []));
  const editor = useHref(links.editor(view.space, view.path));
  const close = () => setDialog(undefined);
  return (
    <>
      {view.schedule && (
        <label className="toolbar timer" title={view.timer_switched ? text.switched : undefined}>
          {text.timer}
          <Switch
            size="small"
            checked={view.timer}
            disabled={!operates}
            onChange={(on) => actions.timer(workflows, on)}
          />
        </label>
      )}
      {develops && view.path && <Button href={editor}>{text.edit}</Button>}
      <Button href={useHref(links.graph(view.space, view.name))}>{text.graph}</Button>
      <Button href={useHref(links.runs({ workflow }))}>{text.instances}</Button>
      {develops && view.state !== "online" && <Button onClick={() => actions.online(workflows)}>{text.online}</Button>}
      {operates && (
        <>
          <Button onClick={() => actions[view.frozen ? "unfreeze" : "freeze"](workflows)}>
            {view.frozen ? text.unfreeze : text.freeze}
          </Button>
          <Button disabled={isOffline} onClick={() => onBackfill({ workflows })}>
            {text.backfill}
          </Button>
          <Button type="primary" disabled={isOffline} onClick={() => setDialog("run")}>
            {text.run}
          </Button>
          <Dropdown menu={{ items: more }} trigger={["click"]} autoFocus>
            <IconButton label={text.more} icon={<EllipsisOutlined />} />
          </Dropdown>
        </>
      )}
      {dialog === "run" && <RunDialog workflow={workflow} onClose={close} />}
      <Suspense>
        {dialog === "schedule" && <RescheduleDialog space={view.space} workflow={view.name} onClose={close} />}
      </Suspense>
      {dialog === "repair" && <RepairDialog workflows={workflows} onClose={close} />}
    </>
  );
}
