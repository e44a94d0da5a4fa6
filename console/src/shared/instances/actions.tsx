/** Actions on instances. Each opens a dialog with its options and effects before it changes anything. */

import { useCommonText } from "../i18n/text";
import { useAction } from "../useAction";
import { ActionForm } from "./ActionForm";
import type { InstanceAction, Target } from "./requests";
import { useActionText } from "./text";

/** Each action takes one or more instances and optional task names, and resolves to whether it was done. */
export function useInstanceActions() {
  const { ask } = useAction();
  const names = { ...useCommonText(), release: useActionText().release };

  const action = (verb: InstanceAction) => async (which: Target | Target[], tasks?: string[]) => {
    const targets = [which].flat().map((each) => ({ ...each, only: each.only ?? tasks }));
    const form = (onClose: (isDone: boolean) => void) => <ActionForm {...{ verb, targets, onClose }} />;
    return targets.length > 0 && ask(names[verb], form, { icon: null, width: 600, className: "instance-action" });
  };

  return {
    kill: action("kill"),
    rerun: action("rerun"),
    resume: action("resume"),
    markSuccess: action("markSuccess"),
    delete: action("delete"),
    release: action("release"),
  };
}
