/** The settings of the selected task or edge, or else of the workflow. */

import { CloseOutlined } from "@ant-design/icons";
import { Badge, Radio, Select, Tabs } from "antd";
import { useConditionLabels } from "@/shared/graph/Edges";
import { defineText, useCommonText } from "@/shared/i18n/text";
import { SmallIconButton } from "@/shared/ui/buttons";
import { asMap, child, errorsUnder, type FieldError, type YamlMap } from "../document";
import { FieldErrors, FieldRow, Fields } from "../forms/Field";
import { NameInput } from "../forms/inputs";
import { FormScope, useScope } from "../forms/scope";
import { useProject } from "../project";
import { SlotsPreview, useSchedulePreview } from "../schedule/previews";
import { SCHEDULE_KEYS, ScheduleForm } from "../schedule/ScheduleForm";
import { EDGES, firstSettings, tasksOf, typeOf, withEdge, withTask } from "./tasks";
import { TaskType } from "./types";
import type { WorkflowEditorState } from "./useWorkflowEditor";

const useText = defineText({
  schedule: ["Schedule", "调度"],
  needs: ["Dependencies", "依赖"],
  params: ["Parameters", "参数"],
  settings: ["Settings", "设置"],
  flow: ["When it runs", "运行条件"],
  values: ["Parameters and outputs", "参数与输出"],
  faults: ["Failures", "失败处理"],
  other: ["Other", "其他"],
  name: ["Task name", "任务名称"],
  condition: ["Condition", "依赖条件"],
  success: ["Runs after the upstream task succeeds.", "前置任务成功后运行。"],
  failure: ["Runs only if the upstream task fails.", "仅在前置任务失败时运行。"],
  finished: ["Runs after the upstream task ends, whatever its result.", "前置任务结束后运行，不论成败（弱依赖）。"],
  trigger: [
    "Runs as soon as this upstream task succeeds, without waiting for the others.",
    "前置任务成功即运行，无需等待其他依赖。",
  ],
});

const TABS = {
  schedule: ["schedule", ...SCHEDULE_KEYS, "label"],
  needs: ["depends_on", "previous", "wait_limit", "on_datasets"],
  params: ["params"],
  settings: [],
} satisfies Record<string, string[]>;
const SECTIONS = {
  flow: ["after", "join", "depends_on", "precondition", "disabled", "latest_only"],
  values: ["params", "outputs"],
  faults: ["retry", "timeout", "allow_failure"],
};

export type Tab = keyof typeof TABS;

export function tabOf(key: string): Tab {
  return (Object.keys(TABS) as Tab[]).find((tab) => (TABS[tab] as string[]).includes(key)) ?? "settings";
}

interface SidePanelProps {
  editor: WorkflowEditorState;
  tab: Tab;
  onTab: (tab: Tab) => void;
  onExpand: () => void;
}

export function SidePanel({ editor, tab, onTab, onExpand }: SidePanelProps) {
  const { document, draft, selectedTask, link } = editor;
  return (
    <aside className="panel editor-side">
      <FormScope value={{ path: draft.place.path, document, task: selectedTask, disabled: !editor.mayEdit, onExpand }}>
        {selectedTask ? (
          <TaskSettings key={editor.openings} editor={editor} name={selectedTask} />
        ) : link ? (
          <EdgeSettings editor={editor} link={link} />
        ) : (
          <WorkflowSettings {...{ editor, tab, onTab }} />
        )}
      </FormScope>
    </aside>
  );
}

function Head({ title, onClose }: { title: string; onClose: () => void }) {
  return (
    <div className="panel-head">
      <h2 className="lines">{title}</h2>
      <SmallIconButton label={useCommonText().close} className="end" icon={<CloseOutlined />} onClick={onClose} />
    </div>
  );
}

function WorkflowSettings({ editor, tab, onTab }: Omit<SidePanelProps, "onExpand">) {
  const [text, { shapes }, { document, errors }] = [useText(), useProject(), editor];
  const preview = useSchedulePreview(document).data;
  // Keep `tasks` last in the file, where people usually write it.
  const onChange = ({ tasks = {}, ...keys }: YamlMap, field?: string) =>
    editor.draft.edit(() => ({ ...keys, tasks }), { field });
  const form = { value: document, errors, onChange };
  const items = (Object.keys(TABS) as Tab[]).map((key) => ({
    key,
    label: (
      <Badge
        dot={errors.some(({ keys }) => keys.length && keys[0] !== "tasks" && tabOf(String(keys[0])) === key)}
        offset={[4, 0]}
      >
        {text[key]}
      </Badge>
    ),
    children: (
      <div className="editor-form column">
        {key === "schedule" ? (
          <>
            <ScheduleForm {...form} keys={TABS.schedule.slice(1)} />
            <SlotsPreview preview={preview} />
          </>
        ) : (
          <Fields
            {...form}
            shapes={shapes.workflow}
            only={Object.keys(shapes.workflow).filter((each) => tabOf(each) === key)}
          />
        )}
      </div>
    ),
  }));
  return (
    <Tabs
      size="small"
      tabBarGutter={14}
      destroyOnHidden
      activeKey={tab}
      items={items}
      onChange={(key) => onTab(key as Tab)}
    />
  );
}

function TaskSettings({ editor, name }: { editor: WorkflowEditorState; name: string }) {
  const [text, { shapes }, { disabled }] = [useText(), useProject(), useScope()];
  const all = tasksOf(editor.document);
  const [task, types] = [asMap(child(all, name)), Object.keys(shapes.types)];
  const type = typeOf(task, types);
  const own = shapes.types[type ?? ""] ?? {};
  const inputs = Object.keys(own).filter((key) => key !== type || !shapes.displays[key]?.runs_nothing);
  const errors = errorsUnder(errorsUnder(editor.errors, "tasks"), name);
  const write = (next: YamlMap, field?: string) =>
    editor.draft.edit((old) => withTask(old, name, next), { field: field && `${name} ${field}` });
  // Keep the type's key when its value is emptied, because that key decides the task's type.
  const onChange = (next: YamlMap, field?: string) =>
    write(type && next[type] === undefined ? { [type]: firstSettings(type, shapes), ...next } : next, field);
  const form = { value: task, errors, onChange };

  function retype(chosen: string) {
    const kept = Object.entries(task).filter(
      ([key]) => !Object.hasOwn(own, key) || Object.hasOwn(shapes.types[chosen] ?? {}, key),
    );
    const isScript = (each = "") => shapes.types[each]?.[each]?.kind === "script";
    write({
      [chosen]: (isScript(type) && isScript(chosen) && task[type ?? ""]) || firstSettings(chosen, shapes),
      ...Object.fromEntries(kept),
    });
  }

  const placed = ["connection", ...Object.values(SECTIONS).flat()];
  const sections = { ...SECTIONS, other: Object.keys(shapes.task).filter((key) => !placed.includes(key)) };
  const hasField = ({ keys: [key = ""] }: FieldError) =>
    Object.hasOwn(shapes.task, key) || inputs.includes(String(key));
  return (
    <div className="editor-form column">
      <Head title={name} onClose={() => editor.select([])} />
      <FieldErrors errors={errors.filter((error) => !hasField(error))} />
      <FieldRow title={text.name}>
        <NameInput
          label={text.name}
          name={name}
          isTaken={(it) => Object.hasOwn(all, it)}
          onName={(it) => editor.rename(name, it)}
        />
      </FieldRow>
      <FieldRow title={text.type}>
        <Select
          aria-label={text.type}
          size="small"
          {...{ disabled }}
          value={type}
          options={types.map((value) => ({ value, label: <TaskType type={value} /> }))}
          onChange={retype}
        />
      </FieldRow>
      <Fields key={type} {...form} shapes={own} only={inputs} />
      <Fields {...form} shapes={shapes.task} only={["connection"]} />
      {Object.entries(sections).map(([section, only]) => (
        <section key={section} className="editor-form column">
          <h3>{text[section as keyof typeof sections]}</h3>
          <Fields {...form} shapes={shapes.task} only={only} />
        </section>
      ))}
    </div>
  );
}

function EdgeSettings({
  editor,
  link,
}: {
  editor: WorkflowEditorState;
  link: NonNullable<WorkflowEditorState["link"]>;
}) {
  const [text, conditions] = [useText(), useConditionLabels()];
  return (
    <div className="editor-form column">
      <Head title={`${link.source} → ${link.target}`} onClose={() => editor.selectLink(undefined)} />
      <Radio.Group
        vertical
        aria-label={text.condition}
        disabled={!editor.mayEdit}
        value={link.edge}
        onChange={({ target }) => editor.draft.edit((old) => withEdge(old, link, target.value))}
      >
        {EDGES.map((edge) => (
          <Radio key={edge} value={edge}>
            {conditions[edge]}{" "}
            <svg width="36" height="8" className={`editor-sample edge-${edge}`} aria-hidden>
              <path d="M0,4h36" />
            </svg>
            <div className="muted">{text[edge]}</div>
          </Radio>
        ))}
      </Radio.Group>
    </div>
  );
}
