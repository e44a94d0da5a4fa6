import { Button, Segmented } from "antd";
import { useState } from "react";
import type { Schema } from "@/api/client";
import { defineText } from "@/shared/i18n/text";
import { Loading } from "@/shared/ui/QueryResult";
import { child, fieldErrorsOf, withChild } from "../document";
import { useDraft } from "../drafts/openDrafts";
import { EditorFrame } from "../files/EditorFrame";
import { useMode } from "../files/mode";
import { ScriptPane } from "../files/ScriptPane";
import { YamlMode } from "../files/YamlMode";
import { useCheck, useProject } from "../project";
import { Canvas } from "./Canvas";
import { scriptOf } from "./scripts";
import { SidePanel, tabOf, type Tab } from "./SidePanel";
import { tasksOf, withTask } from "./tasks";
import { TaskTable } from "./TaskTable";
import { TestDialog } from "./TestDialog";
import { Toolbar } from "./Toolbar";
import { useShortcuts, useWorkflowEditor, type WorkflowEditorState } from "./useWorkflowEditor";

const useText = defineText({
  canvas: ["Canvas", "画布"],
  table: ["Table", "表格"],
  yaml: ["YAML", "YAML"],
  test: ["Test…", "试运行…"],
});

const NO_VALUES = {};

export function WorkflowEditor({ stored }: { stored: Schema<"DraftText"> }) {
  const [text, { space, shapes }, { path }] = [useText(), useProject(), stored];
  const [draft, state] = useDraft(space, stored);
  const check = useCheck(path);
  const editor = useWorkflowEditor(
    draft,
    state.document ?? NO_VALUES,
    fieldErrorsOf(check?.problems),
    check?.published?.tasks,
  );
  const [wanted, setMode] = useMode<"canvas" | "table" | "yaml" | "script">(
    ["canvas", "table", "yaml", "script"],
    state,
  );
  const [tab, setTab] = useState<Tab>("schedule");
  const [goTo, setGoTo] = useState<{ line: number }>();
  const [isTesting, setTesting] = useState(false);
  const script = editor.selectedTask
    ? scriptOf(child(tasksOf(editor.document), editor.selectedTask), shapes)
    : undefined;
  const mode = wanted === "script" && script?.text === undefined ? "canvas" : wanted;
  const modes = ["canvas", "table", "yaml", ...(mode === "script" ? [mode] : [])] as const;

  function show({ keys, line }: Schema<"ProblemView">) {
    const [key, task] = keys ?? [];
    if (mode === "yaml") return setGoTo({ line });
    if (key === "tasks" && task !== undefined) return editor.locate(String(task));
    editor.select([]);
    editor.selectLink(undefined);
    setTab(tabOf(String(key)));
  }

  return (
    <EditorFrame
      {...{ draft, state }}
      views={
        <Segmented
          aria-label={text.mode}
          value={mode}
          options={modes.map((value) => ({ value, label: text[value] }))}
          onChange={setMode}
        />
      }
      actions={<Button onClick={() => setTesting(true)}>{text.test}</Button>}
      onProblem={show}
    >
      {mode === "yaml" ? (
        <YamlMode {...{ draft, state, goTo }} />
      ) : !state.document ? (
        <Loading />
      ) : mode === "script" && script && editor.selectedTask ? (
        <TaskScript
          key={state.loadCount}
          editor={editor}
          task={editor.selectedTask}
          type={script.type}
          text={script.text ?? ""}
        />
      ) : (
        <div className="editor-body">
          <Tasks editor={editor} isTable={mode === "table"} />
          <SidePanel key={state.loadCount} {...{ editor, tab }} onTab={setTab} onExpand={() => setMode("script")} />
        </div>
      )}
      {isTesting && <TestDialog editor={editor} onClose={() => setTesting(false)} />}
    </EditorFrame>
  );
}

function Tasks({ editor, isTable }: { editor: WorkflowEditorState; isTable: boolean }) {
  const [search, setSearch] = useState("");
  useShortcuts(editor, isTable ? search : "");
  return (
    <div className="editor-tasks column">
      <Toolbar {...{ editor, isTable, search }} onSearch={setSearch} />
      {isTable ? <TaskTable {...{ editor, search }} /> : <Canvas editor={editor} />}
    </div>
  );
}

function TaskScript({
  editor,
  task,
  type,
  text,
}: {
  editor: WorkflowEditorState;
  task: string;
  type: string;
  text: string;
}) {
  const { shapes } = useProject();
  const write = (typed: string) =>
    editor.draft.edit((old) => withTask(old, task, withChild(child(tasksOf(old), task), type, typed)), { field: task });
  return (
    <ScriptPane
      key={task}
      place={{ path: editor.draft.place.path, task }}
      label={task}
      text={text}
      grammar={shapes.displays[type]?.language ?? "text"}
      onChange={editor.mayEdit ? write : undefined}
    />
  );
}
