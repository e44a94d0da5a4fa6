import { useState, type ComponentProps } from "react";
import { useGet } from "@/api/queries";
import { DateFilter } from "@/shared/dates/DateFilter";
import { defineText } from "@/shared/i18n/text";
import { shortTime } from "@/shared/times";
import { Code } from "@/shared/ui/Code";
import { Panel } from "@/shared/ui/Page";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { useProject } from "../project";
import { TextEditor } from "./TextEditor";

const useText = defineText({
  preview: ["Rendered", "渲染预览"],
  unused: [
    "No task runs this file yet, so there are no values to fill in.",
    "还没有任务运行这个文件，暂无可代入的参数。",
  ],
  names: ["Parameters. Type $ to complete one.", "可用参数（输入 $ 自动补全）"],
});

/** A script file, or a workflow file with the name of a task. */
export interface ScriptPlace {
  path: string;
  task?: string;
}

export function useScriptPreview(place: ScriptPlace, date?: string) {
  return useGet("/draft/script", { space: useProject().space, ...place, date }, { everyMs: 60_000, keep: true });
}

/** A script editor, beside a preview of the script with its parameters filled in. */
export function ScriptPane({ place, ...editor }: { place: ScriptPlace } & ComponentProps<typeof TextEditor>) {
  const text = useText();
  const [date, setDate] = useState<string>();
  const query = useScriptPreview(place, date);
  const picker = <DateFilter size="small" label={text.bizdate} value={date} onChange={setDate} />;
  return (
    <div className="editor-body">
      <TextEditor {...editor} names={query.data?.names} />
      <aside className="editor-side">
        <Panel title={text.preview} extra={picker}>
          <QueryResult query={query}>
            {({ workflow, task, stream, slot, names = {}, text: rendered, problem }) =>
              task || stream ? (
                <div className="stack">
                  <span className="muted">{stream ?? `${workflow} · ${task} · ${text.slot} ${shortTime(slot)}`}</span>
                  {problem && <span className="editor-error lines">{problem}</span>}
                  {rendered && <Code label={text.preview} text={rendered} grammar={editor.grammar} maxHeight="40vh" />}
                  <h3>{text.names}</h3>
                  <dl className="editor-names mono">
                    {Object.entries(names).map(([name, value]) => (
                      <div key={name}>
                        <dt>{name}</dt>
                        <dd>{value}</dd>
                      </div>
                    ))}
                  </dl>
                </div>
              ) : (
                <EmptyState>{text.unused}</EmptyState>
              )
            }
          </QueryResult>
        </Panel>
      </aside>
    </div>
  );
}
