/** The user's edits to a plan, and their conversion to request fields. Workflows are named `space/name`. */

import type { Schema } from "@/api/client";

export type Entry = Schema<"SelectedInstance">;

export interface Edits {
  /** The slots that are unticked. */
  slots: ReadonlyMap<string, ReadonlySet<string>>;
  /** The unticked tasks, and whether they are all of the workflow's planned tasks. */
  tasks: ReadonlyMap<string, { names: string[]; areAll: boolean }>;
  /** By `WORKFLOW:TASK:name`, where the task may be `*`. */
  values: Readonly<Record<string, string>>;
}

export const NO_EDITS: Edits = { slots: new Map(), tasks: new Map(), values: {} };

export const workflowOf = (entry: Schema<"PlannedInstance">) => `${entry.space}/${entry.workflow}`;
export const keyOf = (entry: Schema<"PlannedInstance">) => `${workflowOf(entry)} ${entry.slot}`;

export function byWorkflow(entries: Entry[]): Map<string, Entry[]> {
  const groups = new Map<string, Entry[]>();
  for (const entry of entries) {
    const workflow = workflowOf(entry);
    if (!groups.get(workflow)?.push(entry)) groups.set(workflow, [entry]);
  }
  return groups;
}

export function isTicked(edits: Edits, entry: Entry): boolean {
  return !edits.slots.size || !edits.slots.get(workflowOf(entry))?.has(entry.slot);
}

export function withTicks(edits: Edits, entries: Entry[], ticked: boolean): Edits {
  const slots = new Map(edits.slots);
  for (const [workflow, own] of byWorkflow(entries)) {
    const unticked = new Set(slots.get(workflow));
    for (const { slot } of own) unticked[ticked ? "delete" : "add"](slot);
    slots.set(workflow, unticked);
  }
  return { ...edits, slots };
}

/** Returns request fields for the planned workflows only. The server refuses a value for any other workflow. */
export function toFields(edits: Edits, groups: Map<string, Entry[]>) {
  const omit: Schema<"OmittedPart">[] = [];
  const running = new Set<string>();
  for (const [workflow, entries] of groups) {
    const [unticked, tasks] = [edits.slots.get(workflow), edits.tasks.get(workflow)];
    const slots = unticked?.size ? entries.map((entry) => entry.slot).filter((slot) => unticked.has(slot)) : [];
    if (slots.length === entries.length || tasks?.areAll) {
      omit.push({ workflow });
      continue;
    }
    running.add(workflow);
    if (slots.length) omit.push({ workflow, slots });
    if (tasks?.names.length) omit.push({ workflow, tasks: tasks.names });
  }
  const values = Object.entries(edits.values).filter(
    ([key, value]) => value && running.has(key.slice(0, key.indexOf(":"))),
  );
  return { omit, params: Object.fromEntries(values), isEmpty: !running.size };
}
