/** The actions on workflows, for both the row menus and the bulk bar. */

import type { Schema } from "@/api/client";
import { useCommonText } from "@/shared/i18n/text";
import { hasRole, type Role } from "@/shared/session";
import { useWorkflowActions } from "@/shared/workflows/actions";
import { fullName } from "@/shared/workflows/Flags";
import { useText } from "./text";

export type Workflow = Schema<"WorkflowView">;

export interface ListAction {
  label: string;
  danger?: boolean;
  /** Returns the names of the workflows to which the action applies and for which the user has the role. */
  among: (workflows: Workflow[]) => string[];
  run: (names: string[]) => unknown;
}

export function useListActions(backfill: (names: string[]) => void): ListAction[] {
  const [text, common, actions] = [useText(), useCommonText(), useWorkflowActions()];
  const where = (role: Role, applies: (it: Workflow) => unknown) => (workflows: Workflow[]) =>
    workflows.filter((it) => it.state !== "draft" && hasRole(it.role, role) && applies(it)).map(fullName);
  return [
    { label: common.backfill, among: where("operator", (it) => it.version), run: backfill },
    { label: common.online, among: where("developer", (it) => it.state !== "online"), run: actions.online },
    { label: common.freeze, among: where("operator", (it) => !it.frozen), run: actions.freeze },
    {
      label: common.unfreeze,
      among: where("operator", (it) => it.frozen || it.frozen_tasks?.length),
      run: actions.unfreeze,
    },
    {
      label: text.timerOn,
      among: where("operator", (it) => it.schedule && !it.timer),
      run: (names) => actions.timer(names, true),
    },
    { label: text.timerOff, among: where("operator", (it) => it.timer), run: (names) => actions.timer(names, false) },
    { label: common.offline, danger: true, among: where("developer", (it) => it.version), run: actions.offline },
    {
      label: text.offlineAndDelete,
      danger: true,
      among: where("developer", () => true),
      run: (names) => actions.offline(names, true),
    },
  ];
}
