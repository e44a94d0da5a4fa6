import { post } from "@/api/client";
import { useAction } from "../useAction";
import { ConfirmOffline, ConfirmOnline, ConfirmUnfreeze, ShortList } from "./confirmations";
import { useText } from "./text";

/** Actions take `space/name` names (freezing also `space/name:task`), ask, and resolve to whether they were done. */
export function useWorkflowActions() {
  const [text, { act, confirm, ask }] = [useText(), useAction()];

  return {
    /** By default, the latest version. */
    online: (workflows: string[], version?: number) =>
      ask(text.askOnline(workflows), (onEnd) => (
        <ConfirmOnline {...{ workflows, version, onEnd }} verb={text.online} />
      )),

    rollback: (workflow: string, version: number) =>
      ask(text.askRollback([workflow]), (onEnd) => (
        <ConfirmOnline workflows={[workflow]} {...{ version, onEnd }} verb={text.rollback} />
      )),

    offline: (workflows: string[], deleting = false) =>
      ask(text.askOffline(workflows), (onEnd) => <ConfirmOffline {...{ workflows, deleting, onEnd }} />),

    async freeze(workflows: string[]): Promise<boolean> {
      const content = (
        <div className="stack">
          {text.freezeEffect}
          {workflows.length > 1 && <ShortList lines={workflows} />}
        </div>
      );
      if (!(await confirm({ title: text.askFreeze(workflows), content, verb: text.freeze }))) return false;
      return (await act(() => post("/workflows/freeze", { workflows }), text.frozen)) !== undefined;
    },

    async timer(workflows: string[], on: boolean): Promise<boolean> {
      const [title, content, verb] = on
        ? [text.askTimerOn(workflows), text.timerOnEffect, text.switchOn]
        : [text.askTimerOff(workflows), text.timerOffEffect, text.switchOff];
      if (!(await confirm({ title, content, verb, danger: !on }))) return false;
      const done = on ? text.timerIsOn : text.timerIsOff;
      return (await act(() => post("/workflows/timer", { workflows, on }), done)) !== undefined;
    },

    unfreeze: (workflows: string[]) =>
      ask(text.askUnfreeze(workflows), (onEnd) => <ConfirmUnfreeze {...{ workflows, onEnd }} />),
  };
}
