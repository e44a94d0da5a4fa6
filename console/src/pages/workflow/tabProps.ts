import type { Schema } from "@/api/client";

export interface TabProps {
  /** As `space/name`. */
  workflow: string;
  detail: Schema<"WorkflowDetail">;
  onBackfill: (backfill: Backfill) => void;
}

export interface Backfill {
  workflows: string[];
  from?: string;
  to?: string;
  onlyUnsuccessful?: boolean;
}
