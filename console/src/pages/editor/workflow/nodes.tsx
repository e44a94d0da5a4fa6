/** The canvas's task nodes and group frames. */

import { Handle, Position, useConnection, ViewportPortal, type Node, type NodeProps } from "@xyflow/react";
import { memo } from "react";
import { HEIGHT, WIDTH, type Point } from "@/shared/graph/layout";
import { defineText } from "@/shared/i18n/text";
import { child, textOf, type YamlMap } from "../document";
import { TaskType } from "./types";

const MARGIN = 12;
const TITLE = 22;

const useText = defineText({
  off: ["Disabled", "已禁用"],
});

export type TaskNode = Node<{ name: string; type?: string; problems: number; isOff: boolean }, "task">;

const Task = memo(function Task({ data: { name, type, problems, isOff } }: NodeProps<TaskNode>) {
  const text = useText();
  const isLinking = useConnection((connection) => connection.inProgress);
  return (
    <div className={`graph-node column ${problems ? "bad" : "plain"}${isLinking ? " linking" : ""}`}>
      <Handle type="target" position={Position.Left} isConnectableStart={false} />
      <span className="graph-title ellipsis" title={name}>
        {name}
      </span>
      <span className="graph-facts ellipsis">
        <span className="graph-subtitle ellipsis">
          <TaskType type={type} />
        </span>
        {isOff && <span className="graph-state cold">{text.off}</span>}
        {problems > 0 && <span className="graph-state">{text.problems(problems)}</span>}
      </span>
      <Handle type="source" position={Position.Right} />
    </div>
  );
});

export const NODE_TYPES = { task: Task };

/** A frame around the tasks of each group. Its title selects them. */
export function Groups(props: { tasks: YamlMap; places: Map<string, Point>; onSelect: (names: string[]) => void }) {
  const groups = new Map<string, string[]>();
  for (const [name, task] of Object.entries(props.tasks)) {
    const group = textOf(child(task, "group"));
    if (group) groups.set(group, [...(groups.get(group) ?? []), name]);
  }
  return (
    <ViewportPortal>
      {[...groups].map(([group, names]) => {
        const [xs, ys] = (["x", "y"] as const).map((axis) =>
          names.map((name) => props.places.get(name)?.[axis] ?? 0),
        ) as [number[], number[]];
        const [left, top] = [Math.min(...xs) - MARGIN, Math.min(...ys) - MARGIN - TITLE];
        const size = {
          width: Math.max(...xs) + WIDTH + MARGIN - left,
          height: Math.max(...ys) + HEIGHT + MARGIN - top,
        };
        return (
          <div key={group} className="editor-group" style={{ left, top, ...size }}>
            <button type="button" className="nopan text-button" onClick={() => props.onSelect(names)}>
              {group}
            </button>
          </div>
        );
      })}
    </ViewportPortal>
  );
}
