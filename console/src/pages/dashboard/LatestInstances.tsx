import { Table, type TableColumnsType } from "antd";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { links } from "@/shared/links";
import { QueryResult } from "@/shared/ui/QueryResult";
import { EmptyState, Panel } from "@/shared/ui/Page";
import { StateTag } from "@/shared/states";
import { defineText } from "@/shared/i18n/defineText";
import { duration, elapsed, shortTime } from "@/shared/times";
import { useCommonText } from "@/shared/i18n/commonText";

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
  const words = useCommonText();
  const query = useGet("/instances", { space, newest_first: true, limit: SHOWN });
  const columns: TableColumnsType<Schema<"InstanceView">> = [
    {
      title: words.workflow,
      render: (_, it) => (
        <Link to={links.instance(it)}>
          {!space && <span className="muted">{it.space} / </span>}
          {it.workflow}
        </Link>
      ),
    },
    { title: words.bizdate, dataIndex: "bizdate" },
    { title: words.slot, render: (_, it) => shortTime(it.slot).replace(/:00$/, "") },
    { title: words.state, render: (_, it) => <StateTag state={it.state} stale={it.stale} /> },
    { title: words.started, render: (_, it) => shortTime(it.started) },
    { title: words.duration, align: "right", render: (_, it) => duration(elapsed(it.started, it.ended)) },
  ];
  return (
    <Panel title={text.title} extra={<Link to={links.runs()}>{text.all}</Link>}>
      <QueryResult query={query}>
        {({ items }) =>
          items.length ? (
            <Table size="small" rowKey="id" columns={columns} dataSource={items} pagination={false} />
          ) : (
            <EmptyState>{text.none}</EmptyState>
          )
        }
      </QueryResult>
    </Panel>
  );
}
