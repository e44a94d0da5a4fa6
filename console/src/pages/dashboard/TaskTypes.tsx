import type { UseQueryResult } from "@tanstack/react-query";
import { useMemo } from "react";
import type { Schema } from "@/api/client";
import { defineText } from "@/shared/i18n/text";
import { Chart } from "@/shared/ui/Chart";
import { Panel } from "@/shared/ui/Page";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";

/** Red and green are left out, because they mean states. */
const COLOURS = ["#3584e4", "#2bb0b8", "#8a6fdf", "#e0a93f", "#d774ad", "#7fb5f0", "#a9825a", "#5560b8", "#97a1ad"];

const useText = defineText({
  title: ["Task types", "各类任务占比"],
  none: ["No workflow is online.", "没有已上线的工作流。"],
});

function Shares({ totals: { types, tasks } }: { totals: Schema<"Totals"> }) {
  const text = useText();
  const option = useMemo(() => {
    const data = Object.entries(types).map(([name, value]) => ({ name, value }));
    const ring = {
      type: "pie",
      radius: ["62%", "92%"],
      padAngle: 2,
      label: { show: false },
      emphasis: { scale: false },
    };
    return { color: COLOURS, tooltip: { trigger: "item" }, series: [{ ...ring, data }] };
  }, [types]);
  return (
    <div className="shares">
      <div className="shares-ring">
        <Chart label={text.title} option={option} height={120} />
        <b>{tasks.toLocaleString("en")}</b>
      </div>
      <ul className="plain-list">
        {Object.entries(types).map(([type, count], place) => (
          <li key={type}>
            <i className="swatch" style={{ background: COLOURS[place % COLOURS.length] }} />
            <span>{type}</span>
            <b className="end">{count.toLocaleString("en")}</b>
            <span className="muted share">{((100 * count) / tasks).toFixed(1)}%</span>
          </li>
        ))}
      </ul>
    </div>
  );
}

export function TaskTypes({ query }: { query: UseQueryResult<Schema<"Totals">> }) {
  const text = useText();
  return (
    <Panel title={text.title}>
      <QueryResult query={query}>
        {(totals) => (totals.tasks ? <Shares totals={totals} /> : <EmptyState>{text.none}</EmptyState>)}
      </QueryResult>
    </Panel>
  );
}
