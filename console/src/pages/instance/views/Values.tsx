import { DataTable } from "@/shared/ui/tables";
import type { Task, ViewProps } from "../tasks";
import { useText } from "../text";

const TASKS_NAMED = 3;

interface Row {
  name: string;
  value: string;
  tasks?: string[];
}

export function rowsOf(values: Record<string, string> | undefined): Row[] {
  return Object.entries(values ?? {}).map(([name, value]) => ({ name, value }));
}

/** Returns one row for each distinct name and value, with the tasks that have it. */
function merged(tasks: Task[], valuesOf: (task: Task) => Record<string, string> | undefined): Row[] {
  const rows = new Map<string, Required<Row>>();
  for (const task of tasks) {
    for (const row of rowsOf(valuesOf(task))) {
      const key = `${row.name}=${row.value}`;
      if (!rows.has(key)) rows.set(key, { ...row, tasks: [] });
      rows.get(key)?.tasks.push(task.name);
    }
  }
  return [...rows.values()];
}

export function useTaskNames() {
  const text = useText();
  return (names: string[]) => (names.length > TASKS_NAMED ? text.tasks(names.length) : names.join(", "));
}

export function ValueTable({ title, rows }: { title: string; rows: Row[] }) {
  const text = useText();
  const taskNames = useTaskNames();
  return (
    <section className="values">
      <h3>{title}</h3>
      {rows.length === 0 ? (
        <span className="muted">{text.none}</span>
      ) : (
        <DataTable<Row>
          tableLayout="fixed"
          rowKey={(row) => `${row.name}=${row.value}`}
          dataSource={rows}
          columns={[
            { title: text.name, dataIndex: "name", width: "28%", className: "lines" },
            { title: text.value, render: (_, row) => <code className="lines">{row.value}</code> },
            {
              title: text.task,
              width: "28%",
              className: "lines",
              hidden: !rows[0]?.tasks,
              render: (_, row) => taskNames(row.tasks ?? []),
            },
          ]}
        />
      )}
    </section>
  );
}

export function Values({ overview, tasks }: ViewProps) {
  const text = useText();
  const given = rowsOf(overview.instance?.runs?.at(-1)?.params);
  return (
    <div className="scrolling stack" tabIndex={0}>
      {given.length > 0 && <ValueTable title={text.given} rows={given} />}
      <ValueTable title={text.parameters} rows={merged(tasks, (task) => task.last?.params)} />
      <ValueTable title={text.outputs} rows={merged(tasks, (task) => task.view.outputs)} />
    </div>
  );
}
