import { Select } from "antd";
import { useMemo } from "react";
import { Link, useNavigate } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { TONE_COLOURS } from "@/shared/states";
import { duration, instanceLabel } from "@/shared/times";
import { Chart } from "@/shared/ui/Chart";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";
import { useUrlParams } from "@/shared/useUrlParams";
import type { TabProps } from "./tabProps";
import { TaskSelect } from "./TaskSelect";

const useText = defineText({
  count: ["How many instances", "实例数量"],
  last: (count: number) => [`The last ${count} instances`, `最近 ${count} 个实例`],
  durations: (task: string) => [`Durations of ${task}`, `${task} 的执行时长`],
  rows: (task: string) => [`Rows of ${task}`, `${task} 的数据量`],
  all: (count: number) => [`All tasks, over the last ${count} instances`, `全部任务（最近 ${count} 个实例）`],
  queued: ["Queued", "排队"],
  succeeded: ["Succeeded", "成功"],
  failed: ["Did not succeed", "未成功"],
  rows_read: ["Read", "读取"],
  rows_written: ["Written", "写入"],
  rows_dirty: ["Dirty", "脏数据"],
  attempts: ["Attempts", "尝试次数"],
  median: ["Median", "耗时中位数"],
  longest: ["Longest", "最长耗时"],
  medianQueued: ["Median in the queue", "排队中位数"],
  hint: ["Click a bar for that attempt's log.", "点击柱形查看该次尝试的日志。"],
  none: ["This task has not run in those instances.", "该任务在这些实例中没有尝试记录。"],
});

const COUNTS = [10, 20, 50, 100];
const MAX_ATTEMPTS = 3000;
const EVERY = { everyMs: 10_000, keep: true };

type Report = Schema<"TaskReport">;

export function ReportTab({ workflow, detail }: TabProps) {
  const [text, [urlParams, change]] = [useText(), useUrlParams()];
  const count = COUNTS.find((each) => `${each}` === urlParams.get("count")) ?? 20;
  const names = detail.tasks.map((each) => each.name);
  const ofAll = Math.min(count, Math.ceil(MAX_ATTEMPTS / names.length));
  const all = useGet("/reports/tasks", { workflow, instances: ofAll }, EVERY);
  const slowest = all.data?.toSorted((one, other) => (other.median_seconds ?? -1) - (one.median_seconds ?? -1))[0];
  const task = names.find((each) => each === urlParams.get("task")) ?? slowest?.task;
  const one = useGet("/reports/tasks", { workflow, task, instances: count }, { ...EVERY, enabled: !!task });
  return (
    <div className="stack">
      <div className="toolbar">
        <TaskSelect tasks={names} value={task} />
        <Select
          aria-label={text.count}
          value={count}
          onChange={(count) => change({ count })}
          options={COUNTS.map((value) => ({ value, label: text.last(value) }))}
          popupMatchSelectWidth={false}
        />
        <span className="muted">{text.hint}</span>
      </div>
      {task && (
        <QueryResult query={one}>
          {([report]) => (report?.attempts.length ? <Charts report={report} /> : <EmptyState>{text.none}</EmptyState>)}
        </QueryResult>
      )}
      <h2>{text.all(ofAll)}</h2>
      <QueryResult query={all}>{(reports) => <Summary reports={reports} />}</QueryResult>
    </div>
  );
}

function Charts({ report: { task, attempts } }: { report: Report }) {
  const [text, navigate] = [useText(), useNavigate()];
  const [durations, rows] = useMemo(() => {
    const chart = (series: object[], format: (value: number) => string) => ({
      grid: { left: 8, right: 8, top: 36, bottom: 4 },
      legend: { top: 0 },
      tooltip: { valueFormatter: (value?: number) => (value == null ? "–" : format(value)) },
      xAxis: { type: "category", data: attempts.map(instanceLabel) },
      yAxis: { type: "value", axisLabel: { formatter: format } },
      series: series.map((each) => ({ type: "bar", barMaxWidth: 28, ...each })),
    });
    const times = [
      { name: text.queued, color: TONE_COLOURS.idle, data: attempts.map((it) => it.queued) },
      { name: text.succeeded, color: TONE_COLOURS.good, data: attempts.map((it) => (it.cause ? null : it.seconds)) },
      { name: text.failed, color: TONE_COLOURS.bad, data: attempts.map((it) => (it.cause ? it.seconds : null)) },
    ];
    const counts = (
      [
        ["rows_read", "busy"],
        ["rows_written", "good"],
        ["rows_dirty", "warn"],
      ] as const
    )
      .map(([field, tone]) => ({ name: text[field], color: TONE_COLOURS[tone], data: attempts.map((it) => it[field]) }))
      .filter(({ data }) => data.some((value) => value != null));
    return [
      chart(
        times.map((each) => ({ ...each, stack: "time" })),
        duration,
      ),
      counts.length ? chart(counts, (value) => value.toLocaleString("en")) : undefined,
    ] as const;
  }, [attempts, text]);

  function open({ dataIndex }: { dataIndex: number }) {
    const attempt = attempts[dataIndex];
    if (attempt) void navigate(`${links.instance({ ...attempt, id: attempt.instance }, task)}&attempt=${attempt.id}`);
  }

  return (
    <div className="halves">
      <section>
        <h2>{text.durations(task)}</h2>
        <Chart label={text.durations(task)} option={durations} height={250} onPick={open} />
      </section>
      {rows && (
        <section>
          <h2>{text.rows(task)}</h2>
          <Chart label={text.rows(task)} option={rows} height={250} onPick={open} />
        </section>
      )}
    </div>
  );
}

function Summary({ reports }: { reports: Report[] }) {
  const [text, [urlParams]] = [useText(), useUrlParams()];
  const figure = (
    title: string,
    of: (it: Report) => number | null,
    show: (value: number | null) => string | number | null,
  ) => ({
    title,
    align: "right" as const,
    sorter: (one: Report, other: Report) => (of(one) ?? -1) - (of(other) ?? -1),
    render: (_: unknown, it: Report) => show(of(it)),
  });
  return (
    <DataTable<Report>
      rowKey="task"
      dataSource={reports}
      showSorterTooltip={false}
      sortDirections={["descend", "ascend"]}
      pageSize={20}
      columns={[
        {
          title: text.task,
          render: (_, { task }) => (
            <Link replace to={`?${new URLSearchParams({ ...Object.fromEntries(urlParams), task })}`}>
              {task}
            </Link>
          ),
        },
        { title: text.type, dataIndex: "type" },
        figure(text.attempts, (it) => it.attempts.length, String),
        figure(text.failed, (it) => it.attempts.filter((each) => each.cause).length, String),
        figure(text.median, (it) => it.median_seconds, duration),
        figure(text.longest, (it) => it.longest_seconds, duration),
        figure(text.medianQueued, (it) => it.median_queued, duration),
      ]}
    />
  );
}
