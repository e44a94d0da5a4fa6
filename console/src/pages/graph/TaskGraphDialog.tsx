import { Modal, Select } from "antd";
import { useState } from "react";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { Graph } from "@/shared/graph/Graph";
import { useStateLabels } from "@/shared/states";
import { QueryResult } from "@/shared/ui/QueryResult";
import { ActionButtons, asMenu, useNodeActions } from "./nodeActions";
import { useText } from "./text";
import type { GraphScope } from "./useGraphScope";

/** `workflow` is `space/name`. */
export function TaskGraphDialog({ workflow, scope }: { workflow: string; scope: GraphScope }) {
  const [text, states, nodeActions] = [useText(), useStateLabels(), useNodeActions(scope)];
  const query = useGet("/graph/tasks", { workflow, date: scope.fields.date });
  const [selected, setSelected] = useState<string>();
  const [locate, setLocate] = useState<{ id: string }>();
  const [space = "", name = ""] = workflow.split("/");

  function content({ tasks, role, online, day }: Schema<"TaskGraph">) {
    const groups = (id: string) => {
      const frozen = tasks.some((task) => task.name === id && task.frozen);
      const work = { space, workflow: name, task: id, role, online, frozen, day };
      return [nodeActions.toOperate(work), nodeActions.toLook(work)];
    };
    return (
      <div className="stack">
        <div className="toolbar">
          <Select
            aria-label={text.findTask}
            placeholder={text.findTask}
            style={{ width: 240 }}
            showSearch
            options={tasks.map((task) => ({ value: task.name }))}
            value={selected}
            onChange={(id) => (setSelected(id), setLocate({ id }))}
          />
          {selected ? (
            <ActionButtons nodeActions={groups(selected).flat()} />
          ) : (
            <span className="muted">{text.taskHint}</span>
          )}
          <span className="muted end">
            {scope.fields.date} {!day && `· ${text.noInstance}`}
          </span>
        </div>
        <Graph
          label={text.tasksOf(name)}
          height="max(320px, 100vh - 280px)"
          nodes={tasks.map(({ name, type, state, stale, frozen }) => {
            return { id: name, title: name, subtitle: type, state, stale, badge: frozen ? states.frozen : undefined };
          })}
          edges={tasks.flatMap((task) =>
            Object.entries(task.after).map(([source, condition]) => ({ source, target: task.name, condition })),
          )}
          {...{ selected, locate }}
          onSelect={setSelected}
          menu={(id) => asMenu(groups(id))}
        />
      </div>
    );
  }

  return (
    <Modal
      open
      title={text.tasksOf(workflow)}
      width="min(1200px, 92vw)"
      style={{ top: 60 }}
      footer={null}
      onCancel={() => scope.change({ inside: null })}
    >
      <QueryResult query={query}>{content}</QueryResult>
      {nodeActions.dialog}
    </Modal>
  );
}
