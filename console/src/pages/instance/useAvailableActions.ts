/** The actions that the user can take now on an instance or on one of its tasks. */

import { useNavigate } from "react-router";
import { useCommonText } from "@/shared/i18n/text";
import { useInstanceActions } from "@/shared/instances/actions";
import type { InstanceAction } from "@/shared/instances/requests";
import { links } from "@/shared/links";
import { hasRole } from "@/shared/session";
import { isActive, isStopped, targetOf, type Overview, type Task } from "./tasks";
import { useText } from "./text";

type AvailableAction = {
  key: InstanceAction;
  label: string;
  danger: boolean;
  onClick: () => void;
};

export function useAvailableActions(overview: Overview) {
  const actions = useInstanceActions();
  const navigate = useNavigate();
  const labels = { ...useCommonText(), release: useText().release };
  const { instance, role } = overview;
  const [isStored, isOnline] = [instance?.id != null, overview.online_version != null];

  function available(possible: Partial<Record<InstanceAction, boolean>>, tasks?: string[]): AvailableAction[] {
    const verbs = hasRole(role, "operator")
      ? (Object.keys(possible) as InstanceAction[]).filter((verb) => possible[verb])
      : [];
    return verbs.map((key) => ({
      key,
      label: labels[key],
      danger: key === "kill" || key === "delete",
      async onClick() {
        if ((await actions[key](targetOf(overview), tasks)) && key === "delete") {
          // The deleted instance has no id any more, so link to its slot.
          await navigate(links.instance({ ...targetOf(overview), id: null }), { replace: true });
        }
      },
    }));
  }

  return {
    forInstance(tasks: Task[]) {
      const isRunning = tasks.some((task) => task.state === "running");
      const isUpToDate = instance?.state === "success" && !instance.stale;
      return available({
        release: isStored && instance?.state === "frozen",
        resume: isStored && isOnline && instance?.state !== "success" && tasks.some(isStopped),
        rerun: isStored && isOnline && !isRunning,
        markSuccess: isOnline && !isRunning && !isUpToDate,
        kill: tasks.some(isActive) || instance?.state === "suspended",
        delete: isStored && !isRunning && hasRole(role, "developer"),
      });
    },
    forTask(task: Task) {
      const isIdle = isOnline && task.state !== "running";
      const possible = {
        resume: isStored && isOnline && isStopped(task),
        rerun: isStored && isIdle,
        markSuccess: isIdle && (task.state !== "success" || task.view.stale),
        kill: isStored && isActive(task),
      };
      return available(possible, [task.name]);
    },
  };
}
