import { AimOutlined, SearchOutlined } from "@ant-design/icons";
import { Select, type TableColumnsType } from "antd";
import { useState } from "react";
import { StateTag, useStateLabels } from "@/shared/states";
import { duration, shortTime } from "@/shared/times";
import { SmallIconButton } from "@/shared/ui/buttons";
import { InlineInput } from "@/shared/ui/formFields";
import { EmptyState } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";
import { useUrlParams } from "@/shared/useUrlParams";
import { secondsOf, STATES_BY_URGENCY, type Task, type ViewProps } from "../tasks";
import { useText } from "../text";

export function TaskName({ name, onClick }: { name: string; onClick: () => void }) {
  return (
    <button type="button" className="task-name text-button ellipsis" title={name} onClick={onClick}>
      {name}
    </button>
  );
}

export function TaskList({ tasks, selected, onSelect, onLocate }: ViewProps & { onLocate: (task: string) => void }) {
  const text = useText();
  const states = useStateLabels();
  const [urlParams, change] = useUrlParams();
  const [search, setSearch] = useState(urlParams.get("search") ?? "");
  const state = urlParams.get("state");
  const shown = tasks.filter(
    (task) =>
      (!state || task.state === state) && `${task.name} ${task.group}`.toLowerCase().includes(search.toLowerCase()),
  );
  const by = (measure: (task: Task) => number | undefined) => (a: Task, b: Task) =>
    (measure(a) ?? -1) - (measure(b) ?? -1);
  const columns: TableColumnsType<Task> = [
    {
      title: text.task,
      sorter: (a, b) => a.name.localeCompare(b.name),
      render: (_, { name }) => <TaskName name={name} onClick={() => onSelect(name)} />,
    },
    { title: text.group, dataIndex: "group", hidden: !tasks.some((task) => task.group) },
    { title: text.type, dataIndex: "type" },
    {
      title: text.state,
      sorter: by((task) => STATES_BY_URGENCY.indexOf(task.state)),
      render: (_, task) => <StateTag state={task.state} stale={task.view.stale} />,
    },
    { title: text.started, sorter: by((task) => task.last?.id), render: (_, task) => shortTime(task.last?.started) },
    {
      title: text.duration,
      align: "right",
      sorter: by((task) => secondsOf(task.last)),
      render: (_, task) => duration(secondsOf(task.last)),
    },
    { title: text.attemptCount, align: "right", render: (_, task) => task.attempts.length || "" },
    {
      title: text.actions,
      width: 1,
      render: (_, { name }) => (
        <SmallIconButton
          label={`${text.locate}: ${name}`}
          title={text.locate}
          icon={<AimOutlined />}
          onClick={() => onLocate(name)}
        />
      ),
    },
  ];
  return (
    <div className="filling">
      <div className="toolbar">
        <InlineInput
          label={text.find}
          className="finder"
          prefix={<SearchOutlined aria-hidden />}
          value={search}
          onChange={(typed) => (setSearch(typed), change({ search: typed }))}
        />
        <Select
          aria-label={text.state}
          popupMatchSelectWidth={false}
          value={state ?? ""}
          onChange={(chosen) => change({ state: chosen })}
          options={[
            { value: "", label: text.anyState },
            ...STATES_BY_URGENCY.map((value) => ({ value, label: states[value] })),
          ]}
        />
        <span className="muted end">{text.tasks(shown.length)}</span>
      </div>
      <div className="scrolling">
        <DataTable
          rowKey="name"
          columns={columns}
          dataSource={shown}
          showSorterTooltip={false}
          rowClassName={(task) => (task.name === selected ? "chosen" : "")}
          locale={{ emptyText: <EmptyState>{text.noMatch}</EmptyState> }}
        />
      </div>
    </div>
  );
}
