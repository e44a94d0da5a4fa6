import { Button } from "antd";
import { post } from "@/api/client";
import { useResumeOperation } from "@/shared/plans/useResumeOperation";
import { useAction } from "@/shared/useAction";
import type { Summary } from "./parts";
import { useOperationText } from "./text";

/** Once these have ended, it is their instances that are resumed. */
const RERUN_KINDS = ["rerun", "resume", "mark-success"];

/** Pause, resume and kill, as far as each applies. */
export function Controls({ operation }: { operation: Summary }) {
  const text = useOperationText();
  const { act, confirm } = useAction();
  const { id, name, state, counts, ended, kind } = operation;
  const send = (verb: "pause" | "resume" | "kill", done: string) =>
    act(() => post(`/operations/{operation}/${verb}`, { operation: id }), done);

  const resumeOperation = useResumeOperation();
  const resume = () => (ended ? resumeOperation(id, text.resume) : send("resume", text.resumed));

  async function kill() {
    const content = text.killSays(counts.running ?? 0, counts.pending ?? 0);
    if (await confirm({ title: text.killTitle(name), content, verb: text.kill, danger: true })) {
      await send("kill", text.killed);
    }
  }

  const resumes = ended ? state !== "success" && !RERUN_KINDS.includes(kind) : state === "paused";
  return (
    <>
      {!ended && !resumes && <Button onClick={() => void send("pause", text.paused)}>{text.pause}</Button>}
      {resumes && (
        <Button type="primary" onClick={() => void resume()}>
          {text.resume}
        </Button>
      )}
      {!ended && (
        <Button danger onClick={() => void kill()}>
          {text.kill}
        </Button>
      )}
    </>
  );
}
