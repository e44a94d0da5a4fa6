import { Tabs } from "antd";
import { useState } from "react";
import { useUrlParams } from "@/shared/useUrlParams";
import { TaskPanel } from "./TaskPanel";
import type { Overview, Task } from "./tasks";
import { useText } from "./text";
import { Events } from "./views/Events";
import { Gantt } from "./views/Gantt";
import { Inputs } from "./views/Inputs";
import { Runs } from "./views/Runs";
import { TaskGraph } from "./views/TaskGraph";
import { TaskList } from "./views/TaskList";
import { Values } from "./views/Values";

const VIEWS = ["graph", "list", "gantt", "runs", "values", "reads", "events"] as const;

/** The task shown when the URL names none. A failed task stays after it is fixed, to show its new attempt. */
function useDefaultTask(tasks: Task[]): string | undefined {
  const [shown, setShown] = useState<string>();
  const failure = tasks.find((task) => task.state === "failed");
  const busy = tasks.find((task) => task.state === "running" || task.state === "retrying");
  const wanted = failure?.name ?? shown ?? (busy ?? tasks.find((task) => task.last && !task.runs_nothing))?.name;
  if (wanted !== shown) setShown(wanted);
  return wanted;
}

export function InstanceViews({ overview, tasks, now }: { overview: Overview; tasks: Task[]; now: number }) {
  const text = useText();
  const [urlParams, change] = useUrlParams();
  const [located, setLocated] = useState<{ id: string }>();
  const view = VIEWS.find((each) => each === urlParams.get("view")) ?? "graph";
  const defaultTask = useDefaultTask(tasks);
  const panel = urlParams.get("panel");
  const selected = urlParams.get("task") ?? (panel === "closed" ? undefined : defaultTask);

  const onSelect = (task: string, attempt?: number) => change({ task, attempt, panel: panel === "wide" && panel });
  function onLocate(task: string) {
    change({ task, attempt: null, view: null, panel: null });
    setLocated({ id: task });
  }

  const shared = { overview, tasks, selected, onSelect };
  const content = {
    graph: <TaskGraph {...shared} located={located} onLocate={onLocate} />,
    list: <TaskList {...shared} onLocate={onLocate} />,
    gantt: <Gantt {...shared} now={now} />,
    runs: <Runs {...shared} />,
    values: <Values {...shared} />,
    reads: <Inputs overview={overview} />,
    events: <Events overview={overview} />,
  };
  return (
    <div className="instance-views">
      {!(selected && panel === "wide") && (
        <section className="panel">
          <Tabs
            size="small"
            activeKey={view}
            onChange={(key) => change({ view: key !== "graph" && key })}
            items={VIEWS.map((key) => ({ key, label: text[key], children: key === view && content[key] }))}
          />
        </section>
      )}
      {selected && <TaskPanel {...shared} selected={selected} onLocate={onLocate} />}
    </div>
  );
}
