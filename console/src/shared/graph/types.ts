import type { State } from "../states";

export interface GraphNode {
  id: string;
  title: string;
  subtitle?: string;
  state?: State | null;
  stale?: boolean;
  /** A word beside the state, such as "Frozen". */
  badge?: string;
  /** The node that the graph is about. It is visible at first. */
  isMain?: boolean;
  /** How many neighbours are not drawn. */
  moreBefore?: number;
  moreAfter?: number;
}

export const CONDITIONS = ["success", "failure", "finished", "trigger", "call", "dataset", "cut"] as const;
export type Condition = (typeof CONDITIONS)[number];

export interface GraphEdge {
  source: string;
  target: string;
  /** By default, `success`. */
  condition?: Condition;
  label?: string;
}
