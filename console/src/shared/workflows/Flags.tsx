import type { Schema } from "@/api/client";
import { counted, defineText } from "../i18n/text";
import { StateTag } from "../states";

const useText = defineText({
  tasks: (count: number) => [`${counted(count, "task")} frozen`, `${count} 个任务已冻结`],
  timerOff: ["Timer off", "定时已关闭"],
  edited: ["Draft edited", "草稿有改动"],
  held: ["Held slots", "有暂缓的周期"],
});

export function fullName(workflow: { space: string; name: string }): string {
  return `${workflow.space}/${workflow.name}`;
}

/** Tags for a workflow's unusual conditions, such as frozen or timer off. */
export function Flags({ workflow }: { workflow: Schema<"WorkflowView"> }) {
  const text = useText();
  const { frozen, frozen_tasks: tasks = [], schedule, timer, edited, held = [] } = workflow;
  return (
    <>
      {frozen && <StateTag state="frozen" />}
      {!frozen && tasks.length > 0 && <span className="tag cold">{text.tasks(tasks.length)}</span>}
      {schedule && !timer && <span className="tag idle">{text.timerOff}</span>}
      {held.length > 0 && <span className="tag warn">{text.held}</span>}
      {edited && <span className="tag idle">{text.edited}</span>}
    </>
  );
}
