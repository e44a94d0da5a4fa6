/** The page that run history and task history share: filters, a table with the user's columns, and search progress. */

import { DownOutlined, TableOutlined, UpOutlined } from "@ant-design/icons";
import { Button, type TableProps } from "antd";
import { useState, type ReactNode } from "react";
import { useHasRole } from "@/shared/session";
import { instanceLabel } from "@/shared/times";
import { Page, Panel } from "@/shared/ui/Page";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";
import { useUrlParams } from "@/shared/useUrlParams";
import { BulkActions } from "./BulkActions";
import { ColumnsDialog } from "./ColumnsDialog";
import { SearchProgress } from "./SearchProgress";
import { useHistoryText } from "./text";
import type { Column, ColumnLayout } from "./useColumnLayout";
import type { Route, Row, Search } from "./useSearch";
import "./history.css";

const ORDERING = ["sort", "ascending"];

interface Props<R extends Route> {
  title: string;
  search: Search<R>;
  columns: Column<Row<R>>[];
  layout: ColumnLayout;
  filters: ReactNode;
  /** Hidden at first, unless the URL sets one of `moreFilterNames`. */
  moreFilters: ReactNode;
  moreFilterNames: string[];
  count: (rows: number) => string;
  /** Shown when the history is empty. */
  empty: string;
}

function keyOf(row: Row<Route>): string {
  return "task" in row ? String(row.id) : `${row.instance} ${row.number}`;
}

export function History<R extends Route>(props: Props<R>) {
  const { search, columns, layout } = props;
  const text = useHistoryText();
  const may = useHasRole();
  const [urlParams, change] = useUrlParams();
  const moreFilterCount = props.moreFilterNames.filter((name) => urlParams.has(name)).length;
  const [showsMore, setShowsMore] = useState(moreFilterCount > 0);
  const [isChoosing, setChoosing] = useState(false);
  const [selected, setSelected] = useState<string[]>([]);
  const filtered = [...urlParams.keys()].filter((name) => !ORDERING.includes(name));
  const sort = urlParams.get("sort") ?? "";

  const shown: TableProps<Row<R>>["columns"] = layout.keys
    .flatMap((key) => columns.filter((each) => each.key === key))
    .map((column) => ({
      key: column.key,
      title: column.title,
      align: column.isNumber ? "right" : undefined,
      render: (_, row) => column.show(row),
      sorter: column.sort !== undefined,
      // The default order has no "unsorted" state, because the other columns fall back to it.
      sortDirections: column.sort === "" ? ["descend", "ascend", "descend"] : ["descend", "ascend"],
      sortOrder: column.sort !== sort ? null : urlParams.get("ascending") === "true" ? "ascend" : "descend",
    }));

  const reorder: TableProps<Row<R>>["onChange"] = (_, __, sorter) => {
    const { columnKey, order } = [sorter].flat()[0] ?? {};
    change({ sort: order && columns.find((each) => each.key === columnKey)?.sort, ascending: order === "ascend" });
  };

  function done() {
    setSelected([]);
    if (!search.isLive) void search.query.refetch();
  }

  function table(rows: Row<R>[]) {
    const mayAct = rows.some((row) => may("operator", row.space));
    const selection: TableProps<Row<R>>["rowSelection"] = {
      selectedRowKeys: selected,
      onChange: (keys) => setSelected(keys as string[]),
      getTitleCheckboxProps: () => ({ "aria-label": text.selectAll }),
      getCheckboxProps: (row) => ({
        "aria-label": text.select([row.workflow, instanceLabel(row), "task" in row ? row.task : ""].join(" ").trim()),
        disabled: !may("operator", row.space),
      }),
    };
    const reach = <SearchProgress search={search} ascending={urlParams.has("ascending")} />;
    // During a sorted search the first rows may still change, so the progress is shown above the table.
    const isProvisional = search.isSorted && search.isUnfinished;
    return (
      <div aria-busy={search.isBusy}>
        {isProvisional && reach}
        {rows.length > 0 ? (
          <>
            <div className="panel-head">
              {mayAct && <BulkActions rows={rows.filter((row) => selected.includes(keyOf(row)))} onDone={done} />}
              <span className="muted end">{props.count(rows.length)}</span>
              {!search.isLive && (
                <Button size="small" title={text.notLive} onClick={() => void search.query.refetch()}>
                  {text.refresh}
                </Button>
              )}
            </div>
            <DataTable<Row<R>>
              className="history"
              rowKey={keyOf}
              dataSource={rows}
              columns={shown}
              rowSelection={mayAct ? selection : undefined}
              onChange={reorder}
              showSorterTooltip={false}
              pagination={false}
              scroll={{ x: "max-content" }}
            />
          </>
        ) : (
          <EmptyState>
            {search.isUnfinished ? text.noMatchYet : filtered.length ? text.noMatch : props.empty}
          </EmptyState>
        )}
        {!isProvisional && (rows.length > 0 || search.isUnfinished) && reach}
      </div>
    );
  }

  const choose = (
    <Button icon={<TableOutlined aria-hidden />} disabled={!layout.isKnown} onClick={() => setChoosing(true)}>
      {text.columns}
    </Button>
  );
  return (
    <Page title={props.title} actions={choose}>
      <div className="toolbar" role="search">
        {props.filters}
        <Button
          type="text"
          aria-expanded={showsMore}
          icon={showsMore ? <UpOutlined aria-hidden /> : <DownOutlined aria-hidden />}
          onClick={() => setShowsMore(!showsMore)}
        >
          {moreFilterCount ? `${text.moreFilters} (${moreFilterCount})` : text.moreFilters}
        </Button>
        {filtered.length > 0 && (
          <Button type="text" onClick={() => change(Object.fromEntries(filtered.map((name) => [name, null])))}>
            {text.clear}
          </Button>
        )}
      </div>
      {showsMore && <div className="toolbar">{props.moreFilters}</div>}
      <Panel>
        <QueryResult query={search.query}>{table}</QueryResult>
      </Panel>
      {isChoosing && <ColumnsDialog columns={columns} layout={layout} onClose={() => setChoosing(false)} />}
    </Page>
  );
}
