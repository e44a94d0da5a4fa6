/** Builds an instance's graph, in which a folded group of tasks is one node. */

import type { GraphEdge, GraphNode } from "@/shared/graph/types";
import { duration } from "@/shared/times";
import { secondsOf, STATES_BY_URGENCY, type Task } from "../tasks";

/** The id prefix of a group's node. A task's name cannot contain a colon. */
export const GROUP = "group:";

export function drawTasks(
  tasks: Task[],
  isFolded: (group: string) => boolean,
  words: { frozen: string; tasks: (count: number) => string },
): { nodes: GraphNode[]; edges: GraphEdge[] } {
  const ids = new Map(tasks.map(({ name, group }) => [name, group && isFolded(group) ? GROUP + group : name]));
  const nodes = new Map<string, GraphNode>();
  const edges = new Map<string, GraphEdge>();
  for (const task of tasks) {
    const target = ids.get(task.name) as string;
    if (target === task.name) {
      nodes.set(target, {
        id: target,
        title: task.name,
        subtitle: [task.group || task.type, duration(secondsOf(task.last))].filter(Boolean).join(" · "),
        state: task.state,
        stale: task.view.stale,
        badge: task.frozen ? words.frozen : undefined,
      });
    } else if (!nodes.has(target)) {
      const members = tasks.filter((each) => each.group === task.group);
      nodes.set(target, {
        id: target,
        title: `▸ ${task.group}`,
        subtitle: words.tasks(members.length),
        state: STATES_BY_URGENCY.find((state) => members.some((each) => each.state === state)),
        stale: members.some((each) => each.view.stale),
      });
    }
    for (const [parent, condition] of Object.entries(task.after)) {
      const source = ids.get(parent) as string;
      if (source !== target) edges.set(JSON.stringify([source, target, condition]), { source, target, condition });
    }
  }
  return { nodes: [...nodes.values()], edges: [...edges.values()] };
}
