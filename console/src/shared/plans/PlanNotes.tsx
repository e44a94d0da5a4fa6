import { Alert } from "antd";
import type { Schema } from "@/api/client";
import { defineText } from "../i18n/text";
import { instanceLabel } from "../times";

const NAMED = 3;

const useText = defineText({
  restores: (names: string) => [
    `An old date replaces a whole table, so the plan ends by restoring the latest date: ${names}`,
    `运行旧日期会覆盖整张表，因此计划最后会重新运行最新日期：${names}`,
  ],
  notDue: (count: number) => [
    `The plan stops at what is due. Slots that are left out because they are not due yet: ${count}`,
    `计划只包含已到时间的周期，另有 ${count} 个周期未到计划时间，不会运行`,
  ],
});

interface PlanNotesProps {
  instances: (Partial<Schema<"SelectedInstance">> & { workflow: string; slot: string })[];
  leftOut?: Schema<"LeftOutInstance">[];
}

/** Notes on how a plan differs from the request. */
export function PlanNotes({ instances, leftOut = [] }: PlanNotesProps) {
  const text = useText();
  const restoring = instances.filter((each): each is Schema<"SelectedInstance"> => !!each.restores);
  const names = restoring.slice(0, NAMED).map((each) => `${each.workflow} ${instanceLabel(each)}`);
  const notDue = leftOut.filter((each) => each.code === "plans.not_due").length;
  return (
    <>
      {names.length > 0 && (
        <Alert type="info" showIcon title={text.restores(names.join(", ") + (restoring.length > NAMED ? ", …" : ""))} />
      )}
      {notDue > 0 && <Alert type="info" showIcon title={text.notDue(notDue)} />}
    </>
  );
}
