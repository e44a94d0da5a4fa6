/** Runs an action on the server, with confirmation dialogs and messages about the result. */

import { App, type ModalFuncProps } from "antd";
import type { ReactNode } from "react";
import { hasStatus } from "@/api/errors";
import { refresh } from "@/api/queries";
import { useCommonText } from "./i18n/text";

export interface Confirmation {
  title: string;
  /** Describes the effects. */
  content: ReactNode;
  verb: string;
  danger?: boolean;
}

export function useAction() {
  const { message, modal, notification } = App.useApp();
  const text = useCommonText();

  /** Returns the response. If the request fails, shows the error and returns undefined. */
  async function act<T>(work: () => Promise<T>, done?: string | ((answer: T) => string)): Promise<T | undefined> {
    try {
      const answer = await work();
      if (done) void message.success(typeof done === "string" ? done : done(answer));
      void refresh();
      return answer;
    } catch (error) {
      const isSilent = hasStatus(error, 0);
      const description = <span className="lines">{(error as Error).message}</span>;
      notification.error({ title: isSilent ? text.unanswered : text.refused, description, duration: false });
      return undefined;
    }
  }

  async function confirm({ title, content, verb, danger }: Confirmation): Promise<boolean> {
    const focusable = { autoFocusButton: danger ? "cancel" : "ok" } as const;
    return await modal.confirm({ title, content, okText: verb, okButtonProps: { danger }, width: 560, focusable });
  }

  /** Asks before a destructive action, and runs it if the user agrees. */
  async function actIfConfirmed(confirmation: Confirmation, work: () => Promise<unknown>, done: string) {
    if (await confirm({ danger: true, ...confirmation })) await act(work, done);
  }

  /** Opens a dialog whose content has its own buttons. Resolves to the value that the content passes to `close`. */
  function ask(title: string, content: (close: (isDone: boolean) => void) => ReactNode, props?: ModalFuncProps) {
    return new Promise<boolean>((resolve) => {
      function close(isDone: boolean) {
        dialog.destroy();
        resolve(isDone);
      }
      const onCancel = () => resolve(false);
      const dialog = modal.confirm({ title, content: content(close), footer: null, width: 560, onCancel, ...props });
      // Otherwise the dialog stays open over the next page.
      addEventListener("popstate", () => close(false), { once: true });
    });
  }

  return { act, confirm, actIfConfirmed, ask };
}
