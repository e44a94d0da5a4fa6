import { Alert, Button, Select } from "antd";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { Code, grammarOf } from "@/shared/ui/Code";
import { QueryResult } from "@/shared/ui/QueryResult";
import { useUrlParams } from "@/shared/useUrlParams";
import type { TabProps } from "./tabProps";
import { TaskSelect } from "./TaskSelect";

const useText = defineText({
  online: ["online", "线上"],
  files: (count: number) => [`Files (${count})`, `文件（${count}）`],
  whole: ["Whole definition", "完整定义"],
  definition: ["Definition", "定义"],
  folded: ["With the defaults of its space filled in", "已合并作业空间的默认配置"],
  truncated: ["Only the beginning of this file is shown.", "文件较大，仅显示开头部分。"],
});

export function CodeTab({ workflow, detail: { workflow: view } }: TabProps) {
  const [text, [urlParams, change]] = [useText(), useUrlParams()];
  const latest = view.latest_version ?? 1;
  const version = Number(urlParams.get("version")) || (view.version ?? latest);
  const file = urlParams.get("file") ?? undefined;
  const task = file ? undefined : (urlParams.get("task") ?? undefined);
  // A version never changes.
  const query = useGet("/workflows/code", { workflow, version, task, file }, { everyMs: 3_600_000, keep: true });
  const { tasks = [], files = [] } = query.data ?? {};
  const versions = Array.from({ length: latest }, (_, back) => latest - back);
  return (
    <div className="stack">
      <div className="toolbar">
        <Select
          aria-label={text.version}
          value={version}
          onChange={(version) => change({ version })}
          options={versions.map((value) => ({
            value,
            label: `v${value}${value === view.version ? ` · ${text.online}` : ""}`,
          }))}
          style={{ width: 130 }}
        />
        <TaskSelect tasks={tasks} value={task} />
        {files.length > 0 && (
          <Select
            aria-label={text.file}
            placeholder={text.files(files.length)}
            showSearch
            allowClear
            value={file}
            onChange={(file) => change({ file, task: null })}
            options={files.map((value) => ({ value }))}
            style={{ width: 340 }}
          />
        )}
        {(task ?? file) && <Button onClick={() => change({ task: null, file: null })}>{text.whole}</Button>}
      </div>
      <QueryResult query={query}>
        {({ definition, source }) => (
          <div className="halves">
            {source && (
              <section className="stack">
                <h2>{files.includes(source.name) ? source.name : text.script}</h2>
                {source.truncated && <Alert type="warning" showIcon title={text.truncated} />}
                <Code label={text.script} text={source.text} grammar={source.language ?? grammarOf(source.name)} />
              </section>
            )}
            {definition != null && (
              <section className="stack">
                <div className="toolbar">
                  <h2>{text.definition}</h2>
                  <span className="muted">{text.folded}</span>
                </div>
                <Code label={text.definition} text={definition} grammar="yaml" />
              </section>
            )}
          </div>
        )}
      </QueryResult>
    </div>
  );
}
