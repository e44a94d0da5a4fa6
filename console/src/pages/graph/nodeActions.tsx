/** The actions on a node, for both the context menu and the side panel. */

import { Button, type MenuProps } from "antd";
import { useState } from "react";
import { useNavigate } from "react-router";
import type { Schema } from "@/api/client";
import { BackfillDialog } from "@/shared/backfill/BackfillDialog";
import { links } from "@/shared/links";
import { hasRole, type Role } from "@/shared/session";
import { useWorkflowActions } from "@/shared/workflows/actions";
import { useText } from "./text";
import type { GraphScope } from "./useGraphScope";

export interface NodeAction {
  label: string;
  onClick: () => unknown;
}

/** A workflow, or one task of it. */
interface Target {
  space: string;
  workflow: string;
  task?: string;
  role: Role | null;
  online: boolean;
  frozen: boolean;
  day?: Schema<"DayState"> | null;
}

export function useNodeActions(scope: GraphScope) {
  const [text, navigate, actions] = [useText(), useNavigate(), useWorkflowActions()];
  const [backfill, setBackfill] = useState<string>();
  const { date } = scope.fields;
  const link = (label: string, to: string) => ({ label, onClick: () => navigate(to) });

  function toExpand(node: { id: string; more_up: number; more_down: number }): NodeAction[] {
    const neighbours = { label: text.neighbours, onClick: () => scope.addNeighbours(node.id) };
    return [
      ...(node.more_up + node.more_down ? [neighbours] : []),
      { label: text.allUp, onClick: () => scope.expand(node.id, "up") },
      { label: text.allDown, onClick: () => scope.expand(node.id, "down") },
    ];
  }

  function toOperate({ space, workflow, task, role, online, frozen }: Target): NodeAction[] {
    const part = `${space}/${workflow}${task ? `:${task}` : ""}`;
    const nodeActions = [
      { label: text.backfill, onClick: () => setBackfill(part) },
      frozen
        ? { label: text.unfreeze, onClick: () => actions.unfreeze([part]) }
        : { label: text.freeze, onClick: () => actions.freeze([part]) },
    ];
    return online && hasRole(role, "operator") ? nodeActions : [];
  }

  function toLook({ space, workflow, task, day }: Target): NodeAction[] {
    return [
      ...(day ? [link(text.logs(date), links.instance({ id: day.instance, space, workflow, slot: "" }, task))] : []),
      link(text.instances, links.runs({ workflow: `${space}/${workflow}` })),
      link(text.code, links.workflow(space, workflow, "code", task)),
      link(text.operationLog, links.workflow(space, workflow, "log")),
    ];
  }

  const dialog = backfill && (
    <BackfillDialog workflows={[backfill]} from={date} to={date} onClose={() => setBackfill(undefined)} />
  );
  return { toExpand, toOperate, toLook, dialog };
}

export function asMenu(groups: NodeAction[][], prefix = ""): NonNullable<MenuProps["items"]> {
  return groups
    .filter((group) => group.length)
    .flatMap((group, place) => [
      ...(place ? [{ type: "divider" as const }] : []),
      ...group.map((choice) => ({ key: prefix + choice.label, ...choice })),
    ]);
}

export function ActionButtons({ nodeActions }: { nodeActions: NodeAction[] }) {
  return (
    <div className="toolbar node-choices">
      {nodeActions.map(({ label, onClick }) => (
        <Button key={label} size="small" onClick={onClick}>
          {label}
        </Button>
      ))}
    </div>
  );
}
