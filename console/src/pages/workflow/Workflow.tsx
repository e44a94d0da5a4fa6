import { Alert, Button, Tabs } from "antd";
import { useState, type ComponentType } from "react";
import { Link, Navigate, useNavigate, useParams } from "react-router";
import { useGet } from "@/api/queries";
import { BackfillDialog } from "@/shared/backfill/BackfillDialog";
import { defineText } from "@/shared/i18n/text";
import { links, type WorkflowTab } from "@/shared/links";
import { hasRole } from "@/shared/session";
import { StateTag } from "@/shared/states";
import { Page, Panel } from "@/shared/ui/Page";
import { QueryResult } from "@/shared/ui/QueryResult";
import { useUrlParams } from "@/shared/useUrlParams";
import { Flags } from "@/shared/workflows/Flags";
import { CodeTab } from "./CodeTab";
import { Controls } from "./Controls";
import { GridTab } from "./GridTab";
import { LogTab } from "./LogTab";
import { PermissionsTab } from "./PermissionsTab";
import { PlanTab } from "./PlanTab";
import { ReportTab } from "./ReportTab";
import { Summary } from "./Summary";
import type { Backfill, TabProps } from "./tabProps";
import { VersionsTab } from "./VersionsTab";
import "./workflow.css";

const useText = defineText({
  grid: ["Grid", "任务矩阵"],
  versions: ["Versions", "版本"],
  log: ["Operation log", "操作日志"],
  permissions: ["Permissions", "权限"],
  schedule: (first: string, last: string) => [
    `The slots of ${first} to ${last} were left out when the schedule changed.`,
    `调度周期变更后，${first} 至 ${last} 的周期没有运行。`,
  ],
  restore: (first: string, last: string) => [
    `The slots of ${first} to ${last} may have run after the restored backup.`,
    `${first} 至 ${last} 的周期可能在所恢复的备份之后已经运行过，因此未自动运行。`,
  ],
  missed: (first: string, last: string) => [
    `The slots of ${first} to ${last} were missed, and are too many to run automatically.`,
    `${first} 至 ${last} 的周期已错过，因数量过多未自动运行。`,
  ],
});

const TABS: Record<WorkflowTab, ComponentType<TabProps>> = {
  grid: GridTab,
  plan: PlanTab,
  report: ReportTab,
  versions: VersionsTab,
  log: LogTab,
  code: CodeTab,
  permissions: PermissionsTab,
};
const NAMES = Object.keys(TABS) as WorkflowTab[];

export default function Workflow() {
  const [text, navigate, [urlParams]] = [useText(), useNavigate(), useUrlParams()];
  const { space = "", name = "", tab: wanted = "grid" } = useParams();
  const workflow = `${space}/${name}`;
  const query = useGet("/workflows/detail", { workflow });
  const [backfill, onBackfill] = useState<Backfill>();
  const tab = NAMES.find((each) => each === wanted);
  if (!tab) return <Navigate to={links.workflow(space, name)} replace />;

  const [Tab, view] = [TABS[tab], query.data?.workflow];
  // The workflow has only been tested and never published, so show its draft.
  if (view?.state === "draft") return <Navigate to={links.editor(space, view.path)} replace />;
  const breadcrumb = (
    <>
      <Link to="/workflows">{text.workflows}</Link> /{" "}
      <Link to={`/workflows?${new URLSearchParams({ folder: space })}`}>{space}</Link>
    </>
  );
  const tags = view && (
    <>
      <StateTag state={view.state} />
      <Flags workflow={view} />
    </>
  );
  return (
    <Page
      title={name}
      breadcrumb={breadcrumb}
      tags={tags}
      actions={view && <Controls view={view} onBackfill={onBackfill} />}
    >
      <QueryResult query={query}>
        {(detail) => (
          <div key={workflow} className="stack workflow">
            <Notices {...{ workflow, detail, onBackfill }} />
            <Summary detail={detail} />
            <Panel>
              <Tabs
                size="small"
                activeKey={tab}
                destroyOnHidden
                onChange={(key) =>
                  navigate(links.workflow(space, name, key as WorkflowTab, urlParams.get("task") ?? undefined))
                }
                items={NAMES.map((key) => ({
                  key,
                  label: text[key],
                  children: key === tab && <Tab {...{ workflow, detail, onBackfill }} />,
                }))}
              />
            </Panel>
          </div>
        )}
      </QueryResult>
      {backfill && <BackfillDialog {...backfill} onClose={() => onBackfill(undefined)} />}
    </Page>
  );
}

function Notices({ workflow, detail, onBackfill }: TabProps) {
  const text = useText();
  const { held = [], warnings = [], role } = detail.workflow;
  return (
    <>
      {held.map(({ first, last, cause }) => {
        const remedy = (
          <Button
            size="small"
            onClick={() => onBackfill({ workflows: [workflow], from: first, to: last, onlyUnsuccessful: true })}
          >
            {text.backfill}
          </Button>
        );
        const action = hasRole(role, "operator") && remedy;
        return <Alert key={first} type="warning" showIcon title={text[cause](first, last)} action={action} />;
      })}
      {warnings.map((warning) => (
        <Alert key={warning} type="warning" showIcon title={warning} />
      ))}
    </>
  );
}
