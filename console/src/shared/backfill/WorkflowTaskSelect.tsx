import { useQueries } from "@tanstack/react-query";
import { Select } from "antd";
import { useState } from "react";
import { get } from "@/api/client";
import { WorkflowSelect } from "../workflows/WorkflowSelect";
import { useText } from "./text";

const MAX_ASKED = 20;

export function workflowsOf(parts: string[]): string[] {
  return [...new Set(parts.map((part) => part.split(":")[0] as string))];
}

/** Loads the tasks and parameters of the first few workflows, and returns those that have arrived. */
export function useTaskGraphs(parts: string[], enabled: boolean) {
  const queries = workflowsOf(parts)
    .slice(0, MAX_ASKED)
    .map((workflow) => ({
      queryKey: ["/graph/tasks", workflow],
      queryFn: async () => ({ workflow, graph: await get("/graph/tasks", { workflow }) }),
      enabled,
    }));
  return useQueries({ queries }).flatMap((query) => query.data ?? []);
}

interface WorkflowTaskSelectProps {
  id?: string;
  label: string;
  /** Each is `space/name` or `space/name:task`. */
  value?: string[];
  onChange?: (value: string[]) => void;
}

/** Selects workflows, and optionally only some of their tasks. */
export function WorkflowTaskSelect({ id, label, value = [], onChange }: WorkflowTaskSelectProps) {
  const text = useText();
  const [isOpen, setOpen] = useState(false);
  const workflows = workflowsOf(value);
  const tasks = value.filter((part) => part.includes(":") && !value.includes(part.split(":")[0] as string));
  const options = useTaskGraphs(value, isOpen).flatMap(({ workflow, graph }) =>
    graph.tasks.filter((task) => !task.is_implied).map((task) => ({ value: `${workflow}:${task.name}` })),
  );
  const short = (part: unknown) => String(part).replace(workflows.length > 1 ? /^.*\// : /^.*:/, "");

  function change(workflows: string[], tasks: string[]) {
    const parts = workflows.flatMap((workflow) => {
      const own = tasks.filter((task) => task.startsWith(`${workflow}:`));
      return own.length ? own : [workflow];
    });
    onChange?.(parts);
  }

  return (
    <div className="launch-parts">
      <WorkflowSelect
        multiple
        id={id}
        label={label}
        placeholder={text.workflow}
        value={workflows}
        onChange={(chosen) => change(chosen, tasks)}
      />
      <Select
        mode="multiple"
        aria-label={`${label}: ${text.tasks}`}
        placeholder={text.allTasks}
        value={tasks}
        options={options}
        labelRender={({ value }) => short(value)}
        optionRender={({ value }) => short(value)}
        notFoundContent={workflows.length ? undefined : text.chooseWorkflow}
        onOpenChange={setOpen}
        onChange={(chosen) => change(workflows, chosen)}
      />
    </div>
  );
}
