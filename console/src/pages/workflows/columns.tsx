import { CaretRightOutlined, EllipsisOutlined, WarningOutlined } from "@ant-design/icons";
import { Dropdown, type TableColumnsType } from "antd";
import type { ReactNode } from "react";
import { Link, useNavigate } from "react-router";
import { links } from "@/shared/links";
import { hasRole } from "@/shared/session";
import { StateTag } from "@/shared/states";
import { instanceLabel, minuteTime } from "@/shared/times";
import { SmallIconButton } from "@/shared/ui/buttons";
import { Flags, fullName } from "@/shared/workflows/Flags";
import { useText } from "./text";
import type { ListAction, Workflow } from "./useListActions";

function twoLines(first: ReactNode, second: ReactNode) {
  return (
    <div className="nowrap">
      <div>{first}</div>
      <div className="muted second">{second}</div>
    </div>
  );
}

export function useColumns(listActions: ListAction[], onRun: (name: string) => void): TableColumnsType<Workflow> {
  const text = useText();
  return [
    { title: text.workflow, onCell: () => ({ className: "name" }), render: (_, it) => <Name workflow={it} /> },
    { title: text.state, render: (_, it) => <StateTag state={it.state} /> },
    {
      title: text.latest,
      render: (_, { latest_instance: it }) =>
        it && (
          <Link to={links.instance(it)}>
            {twoLines(<StateTag state={it.state} stale={it.stale} />, instanceLabel(it))}
          </Link>
        ),
    },
    {
      title: text.schedule,
      render: (_, it) =>
        it.cycle &&
        twoLines(
          <div className="clipped schedule" title={`${it.schedule ?? ""} ${it.timezone}`}>
            {it.schedule ?? text.none}
          </div>,
          minuteTime(it.next_slot),
        ),
    },
    { title: text.tasks, align: "right", render: (_, it) => it.tasks || "" },
    { title: text.owner, render: (_, it) => <span className="nowrap">{it.owner}</span> },
    {
      title: text.published,
      render: (_, it) =>
        it.latest_version && twoLines(`v${it.latest_version} · ${it.published_by}`, minuteTime(it.published_at)),
    },
    {
      title: text.online,
      render: (_, it) => it.version && twoLines(`v${it.version} · ${it.online_by}`, minuteTime(it.online_at)),
    },
    {
      title: text.actions,
      width: 70,
      className: "actions",
      render: (_, it) => it.state !== "draft" && <RowActions workflow={it} listActions={listActions} onRun={onRun} />,
    },
  ];
}

function Name({ workflow }: { workflow: Workflow }) {
  const { space, name, path, state, description, warnings = [] } = workflow;
  return (
    <>
      <div className="toolbar">
        <Link to={state === "draft" ? links.editor(space, path) : links.workflow(space, name)}>{name}</Link>
        <Flags workflow={workflow} />
        {warnings.length > 0 && (
          <WarningOutlined className="warning" aria-label={warnings.join("\n")} title={warnings.join("\n")} />
        )}
      </div>
      <div className="muted second clipped" title={description}>
        {description ? `${space} · ${description}` : space}
      </div>
    </>
  );
}

function RowActions({
  workflow,
  listActions,
  onRun,
}: {
  workflow: Workflow;
  listActions: ListAction[];
  onRun: (name: string) => void;
}) {
  const [text, navigate] = [useText(), useNavigate()];
  const { space, name } = workflow;
  const places = [
    [text.instances, links.runs({ workflow: fullName(workflow) })],
    [text.graph, links.graph(space, name)],
    [text.plan, links.workflow(space, name, "plan")],
    [text.report, links.workflow(space, name, "report")],
  ] as const;
  const offered = listActions
    .filter((action) => action.among([workflow]).length)
    .map(({ label, danger, run }) => ({ key: label, label, danger, onClick: () => run([fullName(workflow)]) }));
  const items = [
    ...places.map(([label, to]) => ({ key: to, label, onClick: () => navigate(to) })),
    ...(offered.length ? [{ type: "divider" as const }, ...offered] : []),
  ];
  return (
    <span className="nowrap">
      {hasRole(workflow.role, "operator") && (
        <SmallIconButton
          label={text.runOf(name)}
          icon={<CaretRightOutlined />}
          title={text.run}
          disabled={!workflow.version}
          onClick={() => onRun(fullName(workflow))}
        />
      )}
      <Dropdown menu={{ items }} trigger={["click"]} autoFocus>
        <SmallIconButton label={text.moreFor(name)} icon={<EllipsisOutlined />} />
      </Dropdown>
    </span>
  );
}
