import { Alert } from "antd";
import { get, post, type Schema } from "@/api/client";
import { counted, defineText } from "../i18n/text";
import { useAction } from "../useAction";

const useText = defineText({
  goesOn: (name: string, count: number) => [
    `"${name}" goes on with ${counted(count, "instance")}. What has succeeded since it began is not run again.`,
    `“${name}”将恢复运行 ${count} 个实例；发起之后已经成功的部分不会重跑。`,
  ],
  values: ["It keeps the values that it was given:", "沿用发起时指定的参数值："],
  changed: [
    "The operation changed before this was confirmed, and nothing was done.",
    "确认之前该操作的状态发生了变化，未执行任何操作。",
  ],
  resumed: ["Resumed", "已恢复运行"],
});

/** Counts the instances that resuming runs: the pending ones, and for an ended operation also the failed ones. */
function countLeft({ counts, ended }: Schema<"OperationDetail">): number {
  const unsuccessful = Object.entries(counts).reduce((sum, [state, n]) => sum + (state === "success" ? 0 : n), 0);
  return ended ? unsuccessful : (counts.pending ?? 0);
}

/** Resumes a whole operation after a confirmation. Asks again if more instances would run than were confirmed. */
export function useResumeOperation() {
  const [text, { act, confirm }] = [useText(), useAction()];
  return async (operation: number, verb: string) => {
    const read = () => act(() => get("/operations/{operation}", { operation }));
    let shown = await read();
    for (let isAgain = false; shown; isAgain = true) {
      const values = Object.entries(shown.terms.params).map((pair) => pair.join(" = "));
      const content = (
        <div className="stack">
          {isAgain && <Alert type="warning" showIcon title={text.changed} />}
          {text.goesOn(shown.name, countLeft(shown))}
          {values.length > 0 && <span className="lines">{[text.values, ...values].join("\n")}</span>}
        </div>
      );
      if (!(await confirm({ title: verb, content, verb }))) return;
      const latest = await read();
      if (
        latest &&
        countLeft(latest) <= countLeft(shown) &&
        (latest.state !== "cancelled" || shown.state === "cancelled")
      ) {
        await act(() => post("/operations/{operation}/resume", { operation }), text.resumed);
        return;
      }
      shown = latest;
    }
  };
}
