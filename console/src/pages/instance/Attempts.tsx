import type { TableColumnsType } from "antd";
import { StateTag } from "@/shared/states";
import { duration, elapsed, shortTime } from "@/shared/times";
import { EmptyState } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";
import { resultOf, secondsOf, type Attempt, type Task } from "./tasks";
import { useEndCauseLabels, useText } from "./text";
import { TaskName } from "./views/TaskList";

type Row = Attempt & { task: string };

interface Props {
  tasks: Task[];
  /** The run to show. Without it, the table shows all runs of a single task. */
  run?: number;
  onSelect: (task: string, attempt: number) => void;
}

export function Attempts({ tasks, run, onSelect }: Props) {
  const text = useText();
  const causes = useEndCauseLabels();
  const rows = tasks
    .flatMap((task) => task.attempts.map((attempt) => ({ ...attempt, task: task.name })))
    .filter((row) => run === undefined || row.run === run)
    .sort((a, b) => a.id - b.id);
  if (rows.length === 0) return <EmptyState>{run === undefined ? text.notRun : text.noAttempts}</EmptyState>;

  const figure = (title: string, field: "rows_read" | "rows_written" | "rows_dirty" | "exit_code") => ({
    title,
    align: "right" as const,
    hidden: rows.every((row) => (field === "exit_code" ? !row[field] : row[field] == null)),
    render: (_: unknown, row: Row) => row[field]?.toLocaleString("en"),
  });
  const columns: TableColumnsType<Row> = [
    {
      title: text.attempt,
      render: (_, { task, id, number }) => (
        <TaskName name={run ? `${task} #${number}` : `#${number}`} onClick={() => onSelect(task, id)} />
      ),
    },
    { title: text.run, dataIndex: "run", hidden: run !== undefined },
    { title: text.version, dataIndex: "version", hidden: new Set(rows.map((row) => row.version)).size < 2 },
    {
      title: text.state,
      render: (_, row) => (
        <span title={row.message}>
          <StateTag state={resultOf(row)} /> {row.cause && row.cause !== "error" && causes[row.cause]}
        </span>
      ),
    },
    { title: text.started, render: (_, row) => shortTime(row.started) },
    { title: text.queueTime, align: "right", render: (_, row) => duration(elapsed(row.queued, row.started)) },
    { title: text.duration, align: "right", render: (_, row) => duration(secondsOf(row)) },
    figure(text.exitCode, "exit_code"),
    figure(text.rowsRead, "rows_read"),
    figure(text.rowsWritten, "rows_written"),
    figure(text.rowsDirty, "rows_dirty"),
    { title: text.worker, dataIndex: "worker", hidden: rows.every((row) => !row.queue) },
  ];
  return <DataTable rowKey="id" columns={columns} dataSource={rows} />;
}
