import { AutoComplete, Select } from "antd";
import { defineText } from "@/shared/i18n/text";
import { LabeledCheckbox } from "@/shared/ui/formFields";
import { asMap, child, textOf, withChild, type Value } from "../document";
import { DependencyPreview } from "../schedule/previews";
import { UpstreamSelect, useUpstreams } from "./inputs";
import { useChoiceLabel, useLabel } from "./labels";
import { useScope, type ControlProps } from "./scope";

const OFFSETS = ["(-7day,0]", "(-1month,0]", "(-24hour,0]", "{-1day}", "{-24hour,-12hour}"];

const useText = defineText({
  whole: ["The whole workflow", "整个工作流"],
  same: ["The same period", "同周期"],
  once: ["One success, for any date", "任一日期成功一次即可"],
  auto: ["auto: the workflows that fill the tables which this one reads", "auto：自动依赖写入所读表的工作流"],
});

export function DependencyField({ label, value, onChange }: ControlProps) {
  const [text, labelOf, choices, { disabled }] = [useText(), useLabel(), useChoiceLabel(), useScope()];
  const whole = typeof value === "string" ? { workflow: value } : asMap(value);
  const part = (key: string) => textOf(child(whole, key)) || undefined;
  const workflow = part("workflow");
  const once = /^(true|yes|on)$/i.test(part("once") ?? "");
  const tasks = useUpstreams(workflow ?? "")?.find((each) => each.workflow === workflow)?.tasks ?? [];
  if (value === "auto") return <span>{text.auto}</span>;

  function set(key: string, next: Value) {
    const changed = withChild(key === "workflow" ? withChild(whole, "task", undefined) : whole, key, next || undefined);
    onChange(Object.keys(changed).join() === "workflow" ? changed.workflow : changed, `${label} ${key}`);
  }

  const shared = (key: string) => ({
    "aria-label": `${label}: ${labelOf(key)}`,
    size: "small" as const,
    disabled,
    allowClear: true,
    value: part(key),
    onChange: (next?: string) => set(key, next),
  });
  const controls = {
    workflow: (
      <UpstreamSelect
        label={`${label}: ${labelOf("workflow")}`}
        value={workflow}
        onChange={(next) => set("workflow", next)}
      />
    ),
    task: (
      <Select
        {...shared("task")}
        showSearch
        placeholder={text.whole}
        options={tasks.map((each) => ({ value: each }))}
      />
    ),
    offset: (
      <AutoComplete {...shared("offset")} placeholder={text.same} options={OFFSETS.map((each) => ({ value: each }))} />
    ),
    when: (
      <Select
        {...shared("when")}
        placeholder={choices("success")}
        options={["success", "finished"].map((each) => ({ value: each, label: choices(each) }))}
      />
    ),
    once: (
      <LabeledCheckbox
        label={text.once}
        aria-label={`${label}: ${labelOf("once")}`}
        disabled={disabled}
        checked={once}
        onChange={(on) => set("once", on ? "true" : undefined)}
      />
    ),
  };
  return (
    <div className="editor-nested column">
      {Object.entries(controls).map(([key, control]) => (
        <div key={key} className="editor-field">
          <span className="editor-caption">{labelOf(key)}</span>
          <div>{control}</div>
        </div>
      ))}
      {workflow && !once && <DependencyPreview workflow={workflow} offset={part("offset")} />}
    </div>
  );
}
