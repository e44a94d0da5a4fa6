import { Alert } from "antd";
import { hasStatus } from "@/api/errors";
import { defineText } from "../i18n/text";
import { ErrorAlert } from "../ui/QueryResult";

const useText = defineText({
  changed: [
    "The plan changed before it was confirmed, and nothing was done. This is the new one.",
    "确认之前计划发生了变化，未执行任何操作。当前显示的是最新的计划。",
  ],
});

export const isPlanChanged = (error: unknown) => hasStatus(error, 409);

/** Why a confirmed request was refused. The caller shows the new plan if it has changed. */
export function ConfirmError({ error }: { error: Error }) {
  const text = useText();
  return isPlanChanged(error) ? <Alert type="warning" showIcon title={text.changed} /> : <ErrorAlert error={error} />;
}
