import { Button, Select, type TableProps } from "antd";
import { useState } from "react";
import { Link } from "react-router";
import { usePages } from "@/api/queries";
import { BackfillDialog } from "@/shared/backfill/BackfillDialog";
import { RepairDialog } from "@/shared/backfill/RepairDialog";
import { knownValues, SwitchFilter, TextFilter } from "@/shared/filters/fields";
import { CauseIcon } from "@/shared/instances/CauseIcon";
import { links } from "@/shared/links";
import { useHasRole, useSpace, useSpaces } from "@/shared/session";
import { duration, elapsed } from "@/shared/times";
import { Page, Panel } from "@/shared/ui/Page";
import { QueryTable } from "@/shared/ui/tables";
import { useUrlParams } from "@/shared/useUrlParams";
import { WorkflowSelect } from "@/shared/workflows/WorkflowSelect";
import { countInstances, datesOf, LocalTime, OperationState, ProgressBar, WorkflowLinks, type Summary } from "./parts";
import { useOperationText } from "./text";

const KINDS = ["backfill", "repair", "catchup", "run", "rerun", "resume", "mark-success"] as const;

export default function Operations() {
  const text = useOperationText();
  const [urlParams, change] = useUrlParams();
  const [dialog, setDialog] = useState<"backfill" | "repair">();
  const [space, may, columns] = [useSpace(), useHasRole(), useColumns()];
  const spaces = useSpaces() ?? [];
  const kind = knownValues(urlParams, "kind", [...KINDS, "all"])[0] ?? "backfill";
  const workflow = urlParams.get("workflow") ?? undefined;
  const fields = {
    within: space,
    kind: kind === "all" ? [] : [kind],
    workflow,
    search: urlParams.get("search")?.trim() || undefined,
    user: urlParams.get("user")?.trim() || undefined,
    unended: urlParams.get("unended") === "true",
  };
  const operations = usePages("/operations", fields, { keep: true });

  const mayStart = spaces.some(({ name }) => (space ?? name) === name && may("operator", name));
  const start = { workflows: workflow ? [workflow] : [], onClose: () => setDialog(undefined) };
  const actions = mayStart && (
    <>
      <Button onClick={() => setDialog("repair")}>{text.repair}</Button>
      <Button type="primary" onClick={() => setDialog("backfill")}>
        {text.newBackfill}
      </Button>
    </>
  );
  return (
    <Page title={text.title} actions={actions}>
      <div className="toolbar" role="search">
        <Select<string>
          aria-label={text.kind}
          style={{ width: 150 }}
          virtual={false}
          listHeight={400}
          value={kind}
          onChange={(picked) => change({ kind: picked === "backfill" ? null : picked })}
          options={[
            ...KINDS.map((value) => ({ value, label: <CauseIcon cause={value} named /> })),
            { value: "all", label: text.allKinds },
          ]}
        />
        <TextFilter name="search" label={text.name} width={200} />
        <WorkflowSelect value={workflow} onChange={(picked) => change({ workflow: picked })} />
        <TextFilter name="user" label={text.user} width={140} />
        <SwitchFilter name="unended" label={text.unended} />
      </div>
      <Panel>
        <QueryTable
          query={operations}
          empty={urlParams.size ? text.noMatch : text.none}
          rowKey="id"
          columns={columns}
          scroll={{ x: 1000 }}
        />
      </Panel>
      {dialog === "backfill" && <BackfillDialog {...start} />}
      {dialog === "repair" && <RepairDialog {...start} />}
    </Page>
  );
}

function useColumns(): TableProps<Summary>["columns"] {
  const text = useOperationText();
  return [
    {
      title: text.name,
      render: (_, { id, name }) => (
        <Link className="lines" to={links.operation(id)}>
          {name}
        </Link>
      ),
    },
    { title: text.kind, render: (_, row) => <CauseIcon cause={row.kind} named /> },
    { title: text.state, render: (_, row) => <OperationState state={row.state} /> },
    {
      title: text.progress,
      render: (_, row) => (
        <div className="operation-progress" title={text.endedOf(countInstances(row).ended, countInstances(row).all)}>
          <ProgressBar operation={row} />
          {countInstances(row).ended} / {countInstances(row).all}
        </div>
      ),
    },
    { title: text.range, className: "nowrap", render: (_, row) => datesOf(row) },
    { title: text.workflows, render: (_, row) => <WorkflowLinks operation={row} most={2} /> },
    { title: text.user, dataIndex: "user" },
    { title: text.created, render: (_, row) => <LocalTime time={row.created} /> },
    {
      title: text.duration,
      align: "right",
      className: "nowrap",
      render: (_, row) => row.state !== "scheduled" && duration(elapsed(row.start_at ?? row.created, row.ended)),
    },
  ];
}
