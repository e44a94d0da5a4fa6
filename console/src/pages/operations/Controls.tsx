import { Button } from "antd";
import { post } from "@/api/client";
import { useResumeOperation } from "@/shared/plans/useResumeOperation";
import { useAction } from "@/shared/useAction";
import type { Summary } from "./parts";
import { useOperationText } from "./text";

/** An ended operation of these kinds cannot be resumed. The user resumes its instances instead. */
const RERUN_KINDS = ["rerun", "resume", "mark-success"];

/** The Pause, Resume and Kill buttons, where they apply. */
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
