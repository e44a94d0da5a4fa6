import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineLabels } from "@/shared/i18n/defineLabels";
import { links } from "@/shared/links";
import { StateTag } from "@/shared/states";
import { instanceLabel } from "@/shared/times";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";
import { fieldsOf, type Overview } from "../tasks";
import { useText } from "../text";
import { useTaskNames } from "./Values";

const useChangeText = defineLabels({
  none: ["Unchanged", "没有变化"],
  superseded: ["It has run again", "上游已重跑"],
  stale: ["It has become stale", "上游数据已过期"],
  deleted: ["It has been deleted", "上游已被删除"],
});

/** The upstream instances that this instance read, or that one `task` read. */
export function Inputs({ overview, task }: { overview: Overview; task?: string }) {
  const text = useText();
  const reads = useGet("/instance/reads", fieldsOf(overview));
  return (
    <QueryResult query={reads}>
      {(all) => {
        const rows = all.filter((read) => !task || read.readers.includes(task));
        if (rows.length === 0)
          return task ? <span className="muted">{text.none}</span> : <EmptyState>{text.noReads}</EmptyState>;
        return (
          <div className={task ? undefined : "scrolling"}>
            <InputTable rows={rows} namesReaders={!task} />
          </div>
        );
      }}
    </QueryResult>
  );
}

function InputTable({ rows, namesReaders }: { rows: Schema<"InputRead">[]; namesReaders: boolean }) {
  const text = useText();
  const changes = useChangeText();
  const taskNames = useTaskNames();
  return (
    <DataTable<Schema<"InputRead">>
      rowKey={(read) => links.instance(read, read.task) + read.readers[0]}
      dataSource={rows}
      columns={[
        {
          title: text.upstream,
          render: (_, read) => (
            <Link to={links.instance(read, read.task)}>
              {read.space}/{read.workflow}
              {read.task && `:${read.task}`}
            </Link>
          ),
        },
        { title: text.bizdate, render: (_, read) => instanceLabel(read) },
        { title: text.state, render: (_, read) => <StateTag state={read.state ?? "not_run"} /> },
        {
          title: text.since,
          render: (_, { change }) => (
            <span className={change === "none" ? "muted" : "tag warn"}>{changes[change]}</span>
          ),
        },
        { title: text.readBy, hidden: !namesReaders, render: (_, read) => taskNames(read.readers) },
      ]}
    />
  );
}
