import { Table, type TableProps } from "antd";
import type { ReactNode } from "react";
import { useCommonText } from "../i18n/text";
import { EmptyState, LoadMore, QueryResult, type PagedQuery, type QueryState } from "./QueryResult";

interface DataTableProps<T> extends TableProps<T> {
  /** Replaces the table when it has no rows. Say why it is empty, and what to do. */
  empty?: ReactNode;
  /** The buttons of a row. False removes the column, for a user who may use none of them. */
  actions?: false | ((row: T) => ReactNode);
  pageSize?: number;
}

/** The console's standard table. Without a `rowKey`, rows are identified by their position. */
export function DataTable<T extends object>(props: DataTableProps<T>) {
  const { empty, actions, pageSize = 50, columns = [], dataSource = [], ...rest } = props;
  const text = useCommonText();
  if (empty !== undefined && !dataSource.length) return <EmptyState>{empty}</EmptyState>;
  const actionColumn = { title: text.actions, align: "right" as const, className: "nowrap" };
  return (
    <Table
      size="small"
      pagination={{ pageSize, hideOnSinglePage: true, showSizeChanger: false }}
      columns={actions ? [...columns, { ...actionColumn, render: (_, row) => actions(row) }] : columns}
      dataSource={rest.rowKey ? dataSource : dataSource.map((row, key) => ({ ...row, key }))}
      {...rest}
    />
  );
}

type QueryTableProps<T> = DataTableProps<T> & { query: QueryState<T[]> | (QueryState<T[]> & PagedQuery) };

/** A table of a query's rows. For a query from `usePages`, "Show more" replaces the page numbers. */
export function QueryTable<T extends object>({ query, ...table }: QueryTableProps<T>) {
  const isPaged = "hasNextPage" in query;
  return (
    <>
      <QueryResult query={query}>
        {(rows) => <DataTable dataSource={rows} {...(isPaged && { pagination: false })} {...table} />}
      </QueryResult>
      {isPaged && <LoadMore query={query} />}
    </>
  );
}
