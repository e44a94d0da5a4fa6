import { SearchOutlined } from "@ant-design/icons";
import { Select } from "antd";
import { useNavigate } from "react-router";
import { Graph } from "@/shared/graph/Graph";
import { links } from "@/shared/links";
import { StateTag, useStateLabels } from "@/shared/states";
import { LabeledCheckbox } from "@/shared/ui/formFields";
import { useUrlParams } from "@/shared/useUrlParams";
import type { ViewProps } from "../tasks";
import { useText } from "../text";
import { useAvailableActions } from "../useAvailableActions";
import { drawTasks, GROUP } from "./taskGroups";

interface Props extends ViewProps {
  located: { id: string } | undefined;
  onLocate: (task: string) => void;
}

export function TaskGraph({ overview, tasks, selected, onSelect, located, onLocate }: Props) {
  const text = useText();
  const { frozen } = useStateLabels();
  const navigate = useNavigate();
  const actions = useAvailableActions(overview);
  const [urlParams, change] = useUrlParams();
  const named = (name: string | undefined) => tasks.find((task) => task.name === name);
  const folds = urlParams.has("fold");
  const open = [...urlParams.getAll("open"), named(selected)?.group];
  const drawing = drawTasks(tasks, (group) => folds && !open.includes(group), { frozen, tasks: text.tasks });

  function select(id: string) {
    if (id.startsWith(GROUP)) change({ open: [...urlParams.getAll("open"), id.slice(GROUP.length)] });
    else onSelect(id);
  }

  function enter(id: string) {
    const called = named(id)?.view.called;
    if (called) void navigate(links.instance({ ...called, slot: overview.slot }));
  }

  function menu(id: string) {
    const task = named(id);
    if (!task) return [];
    const show = (tab: string) => () => (onSelect(id), change({ tab }));
    return [
      { key: "log", label: text.log, onClick: show("log") },
      { key: "code", label: text.code, onClick: show("code") },
      ...(task.view.called ? [{ key: "called", label: text.openCalled, onClick: () => enter(id) }] : []),
      ...actions.forTask(task),
    ];
  }

  return (
    <div className="filling">
      <div className="toolbar">
        <Select<string | null>
          className="finder"
          aria-label={text.find}
          placeholder={text.find}
          prefix={<SearchOutlined aria-hidden />}
          showSearch
          value={null}
          onChange={(name) => name && onLocate(name)}
          options={tasks.map(({ name, state }) => ({ value: name, state }))}
          optionRender={({ data }) => (
            <span className="found-task">
              <span>{data.value}</span> <StateTag state={data.state} />
            </span>
          )}
          notFoundContent={text.noMatch}
        />
        {tasks.some((task) => task.group) && (
          <LabeledCheckbox label={text.fold} checked={folds} onChange={(on) => change({ fold: on, open: null })} />
        )}
        <span className="muted end">{text.tasks(tasks.length)}</span>
      </div>
      <Graph
        label={text.graphLabel}
        {...drawing}
        selected={selected}
        onSelect={select}
        onOpen={enter}
        locate={located?.id === selected ? located : undefined}
        menu={menu}
        height="100%"
      />
    </div>
  );
}
