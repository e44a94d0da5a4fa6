/** An instance's tasks, each with its shape and its state. */

import { useEffect, useState } from "react";
import type { Schema } from "@/api/client";
import { nameOf, type Target } from "@/shared/instances/requests";
import type { State } from "@/shared/states";
import { elapsed } from "@/shared/times";

export type Overview = Schema<"InstanceOverview">;
export type Attempt = Schema<"AttemptView">;

export interface Task extends Schema<"TaskShape"> {
  name: string;
  state: State;
  view: Schema<"TaskView">;
  attempts: Attempt[];
  last: Attempt | undefined;
}

export function tasksOf({ shapes, instance }: Overview): Task[] {
  return Object.entries(shapes).map(([name, shape]) => {
    const view = instance?.tasks[name] ?? {};
    const attempts = view.history ?? [];
    const state = !view.state || view.cause === "unselected" ? "not_run" : view.state;
    return { ...shape, name, state, view, attempts, last: attempts.at(-1) };
  });
}

export function targetOf({ instance, space, workflow, slot, bizdate, grain }: Overview): Target {
  return { id: instance?.id, space, workflow, slot, bizdate, grain };
}

export function fieldsOf(overview: Overview) {
  return nameOf(targetOf(overview));
}

/** The most urgent state comes first. */
export const STATES_BY_URGENCY: State[] = [
  "failed",
  "retrying",
  "running",
  "queued",
  "blocked",
  "cancelled",
  "waiting",
  "not_run",
  "success",
  "skipped",
  "not_taken",
];

export function isActive(task: Task): boolean {
  return ["waiting", "queued", "running", "retrying"].includes(task.state);
}

export function isStopped(task: Task): boolean {
  return ["failed", "blocked", "cancelled", "not_run"].includes(task.state);
}

export function secondsOf(span: { started?: string | null; ended?: string | null } | undefined): number | undefined {
  return elapsed(span?.started, span?.ended);
}

export function resultOf({ ended, cause }: Attempt): State {
  if (!ended) return "running";
  return cause === "killed" ? "cancelled" : cause === "not_yet" ? "waiting" : cause ? "failed" : "success";
}

/** Returns the current time, updated each second while `isTicking`. */
export function useNow(isTicking: boolean): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = isTicking ? window.setInterval(() => setNow(Date.now()), 1000) : undefined;
    return () => clearInterval(timer);
  }, [isTicking]);
  return now;
}

export interface ViewProps {
  overview: Overview;
  tasks: Task[];
  selected: string | undefined;
  /** Selects a task. The default attempt is the latest. */
  onSelect: (task: string, attempt?: number) => void;
}
