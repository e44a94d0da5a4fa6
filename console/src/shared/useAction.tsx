/** Doing something on the server, and saying how it went. */

import { App } from "antd";
import type { ReactNode } from "react";
import { ApiError } from "@/api/client";
import { refresh } from "@/api/queries";
import { useCommonText } from "./i18n/text";

export interface Confirmation {
  title: string;
  /** What it will affect. */
  content: ReactNode;
  verb: string;
  danger?: boolean;
}

export function useAction() {
  const { message, modal, notification } = App.useApp();
  const text = useCommonText();

  /** Gives the answer, or undefined if it was refused, which is then shown. */
  async function act<T>(work: () => Promise<T>, done?: string | ((answer: T) => string)): Promise<T | undefined> {
    try {
      const answer = await work();
      if (done) void message.success(typeof done === "string" ? done : done(answer));
      void refresh();
      return answer;
    } catch (error) {
      const isSilent = error instanceof ApiError && error.status === 0;
      const description = <span className="lines">{(error as Error).message}</span>;
      notification.error({ title: isSilent ? text.unanswered : text.refused, description, duration: false });
      return undefined;
    }
  }

  async function confirm({ title, content, verb, danger }: Confirmation): Promise<boolean> {
    const focusable = { autoFocusButton: danger ? "cancel" : "ok" } as const;
    return await modal.confirm({ title, content, okText: verb, okButtonProps: { danger }, width: 560, focusable });
  }

  return { act, confirm };
}
