/** Operating on instances. Each asks what it needs, and says what it will affect, before it does anything. */

import { App } from "antd";
import { useCommonText } from "../i18n/text";
import { ActionForm } from "./ActionForm";
import type { InstanceAction, Target } from "./requests";
import { useActionText } from "./text";

/** Each takes one instance or several, and the tasks to keep to, if any. It gives whether anything was done. */
export function useInstanceActions() {
  const { modal } = App.useApp();
  const names = { ...useCommonText(), release: useActionText().release };

  const action = (verb: InstanceAction) => (which: Target | Target[], tasks?: string[]) =>
    new Promise<boolean>((resolve) => {
      const targets = [which].flat().map((each) => ({ ...each, only: each.only ?? tasks }));
      if (targets.length === 0) return resolve(false);
      const close = (isDone: boolean) => {
        dialog.destroy();
        resolve(isDone);
      };
      const dialog = modal.confirm({
        title: names[verb],
        icon: null,
        footer: null,
        width: 600,
        className: "instance-action",
        onCancel: () => resolve(false),
        content: <ActionForm verb={verb} targets={targets} onClose={close} />,
      });
      // It would otherwise stay above another page.
      addEventListener("popstate", () => close(false), { once: true });
    });

  return {
    kill: action("kill"),
    rerun: action("rerun"),
    resume: action("resume"),
    markSuccess: action("markSuccess"),
    delete: action("delete"),
    release: action("release"),
  };
}
