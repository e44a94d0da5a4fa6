import type { TableColumnsType } from "antd";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { StateTag } from "@/shared/states";
import { compactTime, duration, elapsed, shortTime } from "@/shared/times";
import { Panel } from "@/shared/ui/Page";
import { QueryResult } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";

const SHOWN = 7;

const useText = defineText({
  title: ["Latest instances", "最新实例"],
  all: ["Run history", "运行历史"],
  none: [
    "Nothing has run yet. Open a workflow to run or backfill it.",
    "还没有实例。打开一个工作流即可手动运行或补数据。",
  ],
});

export function LatestInstances({ space }: { space?: string }) {
  const text = useText();
  const query = useGet("/instances", { space, newest_first: true, limit: SHOWN });
  const columns: TableColumnsType<Schema<"InstanceView">> = [
    {
      title: text.workflow,
      render: (_, it) => (
        <Link to={links.instance(it)}>
          {!space && <span className="muted">{it.space} / </span>}
          {it.workflow}
        </Link>
      ),
    },
    { title: text.bizdate, dataIndex: "bizdate" },
    { title: text.slot, render: (_, it) => compactTime(it.slot) },
    { title: text.state, render: (_, it) => <StateTag state={it.state} stale={it.stale} /> },
    { title: text.started, render: (_, it) => shortTime(it.started) },
    { title: text.duration, align: "right", render: (_, it) => duration(elapsed(it.started, it.ended)) },
  ];
  return (
    <Panel title={text.title} extra={<Link to={links.runs()}>{text.all}</Link>}>
      <QueryResult query={query}>
        {({ items }) => <DataTable rowKey="id" columns={columns} dataSource={items} empty={text.none} />}
      </QueryResult>
    </Panel>
  );
}
