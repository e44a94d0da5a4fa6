import { Button } from "antd";
import { useState } from "react";
import { useGet, usePages } from "@/api/queries";
import { BackfillDialog } from "@/shared/backfill/BackfillDialog";
import { hasRole, useSpace } from "@/shared/session";
import { Page, Panel } from "@/shared/ui/Page";
import { EmptyState, LoadMore, QueryResult } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";
import { useUrlParams } from "@/shared/useUrlParams";
import { fullName } from "@/shared/workflows/Flags";
import { RunDialog } from "@/shared/workflows/RunDialog";
import { useColumns } from "./columns";
import { FilterBar } from "./FilterBar";
import { filtersOf } from "./filters";
import { Folders } from "./Folders";
import { TaskRows } from "./TaskRows";
import { useText } from "./text";
import { useListActions, type ListAction, type Workflow } from "./useListActions";
import "./workflows.css";

export default function Workflows() {
  const text = useText();
  const [urlParams] = useUrlParams();
  const space = useSpace();
  const filters = filtersOf(urlParams, space);
  const facets = useGet("/workflows/facets", { space }, { everyMs: 15_000 });
  const list = usePages("/workflows", { ...filters, with_latest: true, limit: 50 }, { keep: true });
  return (
    <Page title={text.title}>
      <div className="workflows">
        <Panel title={text.folders}>
          <QueryResult query={facets}>{({ folders }) => <Folders key={space} folders={folders} />}</QueryResult>
        </Panel>
        <Panel>
          <div className="stack">
            <FilterBar filters={filters} facets={facets.data} />
            <QueryResult query={list}>
              {(workflows) =>
                workflows.length ? (
                  <List workflows={workflows} view={`${space}?${urlParams}`} />
                ) : (
                  <EmptyState>{urlParams.size ? text.noMatch : text.noneYet}</EmptyState>
                )
              }
            </QueryResult>
          </div>
          <LoadMore query={list} />
        </Panel>
      </div>
    </Page>
  );
}

/** `view` changes with the filters. */
function List({ workflows, view }: { workflows: Workflow[]; view: string }) {
  const text = useText();
  const [ticked, setTicked] = useState<string[]>([]);
  const [toggled, setToggled] = useState<Record<string, boolean>>({});
  const [running, setRunning] = useState<string>();
  const [backfilling, setBackfilling] = useState<string[]>();
  const listActions = useListActions(setBackfilling);
  const columns = useColumns(listActions, setRunning);
  const mayAct = (it: Workflow) => it.state !== "draft" && hasRole(it.role, "operator");
  // Act only on visible rows, even if others were selected under earlier filters.
  const chosen = workflows.filter((it) => ticked.includes(fullName(it)));
  const opened = workflows.filter((it) => toggled[`${view} ${fullName(it)}`] ?? it.matches?.length);
  const actsOnAny = workflows.some(mayAct);
  const selection = {
    selectedRowKeys: chosen.map(fullName),
    onChange: (keys: React.Key[]) => setTicked(keys.map(String)),
    getCheckboxProps: (it: Workflow) => ({ disabled: !mayAct(it), "aria-label": text.choose(it.name) }),
    getTitleCheckboxProps: () => ({ "aria-label": text.chooseAll }),
  };
  return (
    <>
      {actsOnAny && <BulkBar listActions={listActions} chosen={chosen} />}
      <DataTable<Workflow>
        pagination={false}
        rowKey={fullName}
        dataSource={workflows}
        columns={columns}
        rowSelection={actsOnAny ? selection : undefined}
        expandable={{
          columnWidth: 28,
          expandedRowKeys: opened.map(fullName),
          onExpand: (isOpen, it) => setToggled({ ...toggled, [`${view} ${fullName(it)}`]: isOpen }),
          rowExpandable: (it) => it.state !== "draft",
          expandedRowRender: (it, _place, _indent, isOpen) =>
            isOpen && <TaskRows key={view} workflow={it} onBackfill={setBackfilling} />,
        }}
      />
      {running && <RunDialog workflow={running} onClose={() => setRunning(undefined)} />}
      {backfilling && <BackfillDialog workflows={backfilling} onClose={() => setBackfilling(undefined)} />}
    </>
  );
}

function BulkBar({ listActions, chosen }: { listActions: ListAction[]; chosen: Workflow[] }) {
  const text = useText();
  return (
    <div className="toolbar bulk" role="group" aria-label={text.chooseSome}>
      <span className="muted">{chosen.length ? text.chosen(chosen.length) : text.chooseSome}</span>
      {(chosen.length ? listActions : []).map(({ label, danger, among, run }) => {
        const names = among(chosen);
        return (
          <Button key={label} size="small" danger={danger} disabled={!names.length} onClick={() => run(names)}>
            {names.length && names.length < chosen.length ? `${label} (${names.length})` : label}
          </Button>
        );
      })}
    </div>
  );
}
