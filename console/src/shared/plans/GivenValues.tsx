/** Editable fields for the parameter values that a plan's instances already have. */

import { CloseOutlined, PlusOutlined } from "@ant-design/icons";
import { Button, Input } from "antd";
import { useMemo } from "react";
import type { Schema } from "@/api/client";
import { counted, defineText } from "../i18n/text";
import { SmallIconButton } from "../ui/buttons";
import { InlineInput } from "../ui/formFields";
import "./plans.css";

const MAX_FIELDS = 50;
const MAX_VALUES = 3;

const useText = defineText({
  title: ["Parameter values", "参数值"],
  hint: [
    "Each instance keeps the values that it was given, unless you change them here.",
    "每个实例沿用之前指定的参数值，也可以在此修改。",
  ],
  keeps: (value: string, count: number) => [`${value} (${counted(count, "instance")})`, `${value}（${count} 个实例）`],
  dropped: (workflow: string, name: string) => [
    `The new version of ${workflow} does not take the value given for ${name}.`,
    `${workflow} 的新版本不再使用之前为 ${name} 指定的值。`,
  ],
  more: (count: number) => [`${count} more are kept as they are.`, `另有 ${count} 个参数保持不变。`],
  add: ["Give a value", "参数赋值"],
  name: ["Parameter's name", "参数名"],
  value: ["Value", "参数值"],
});

type Entry = Pick<Schema<"SelectedInstance">, "space" | "workflow" | "params" | "dropped_params">;
/** Keyed by `WORKFLOW:TASK:name`, where the task may be `*`. An empty value changes nothing. */
export type TypedValues = Readonly<Record<string, string>>;
export type AddedValue = { name: string; value: string };

/** The `params` of a request. */
export function toParams(typed: TypedValues, added: AddedValue[] = []): Record<string, string> {
  const pairs = [...Object.entries(typed), ...added.map(({ name, value }) => [name.trim(), value])];
  return Object.fromEntries(pairs.filter(([name, value]) => name && value));
}

function fieldsOf(entries: Entry[]) {
  const sizes = new Map<string, number>();
  const fields = new Map<string, { workflow: string; given: string; counts: Map<string, number> }>();
  const dropped = new Map<string, [workflow: string, name: string]>();
  for (const entry of entries) {
    const workflow = `${entry.space}/${entry.workflow}`;
    sizes.set(workflow, (sizes.get(workflow) ?? 0) + 1);
    for (const name of entry.dropped_params ?? []) dropped.set(`${workflow}:${name}`, [workflow, name]);
    for (const [given, value] of Object.entries(entry.params ?? {})) {
      const key = `${workflow}:${given.includes(":") ? "" : "*:"}${given}`;
      const field = fields.get(key) ?? { workflow, given, counts: new Map<string, number>() };
      field.counts.set(value, (field.counts.get(value) ?? 0) + 1);
      fields.set(key, field);
    }
  }
  return { sizes, fields: [...fields], dropped: [...dropped] };
}

interface GivenValuesProps {
  /** The instances of the plan before any value was changed. */
  entries: Entry[];
  typed: TypedValues;
  onType: (typed: TypedValues) => void;
}

export function GivenValues({ entries, typed, onType }: GivenValuesProps) {
  const text = useText();
  const { sizes, fields, dropped } = useMemo(() => fieldsOf(entries), [entries]);
  if (!fields.length && !dropped.length) return null;
  return (
    <section className="given-values" aria-label={text.title}>
      {fields.length > 0 && <span className="muted">{text.hint}</span>}
      {fields.slice(0, MAX_FIELDS).map(([key, { workflow, given, counts }]) => {
        const kept = [...counts];
        const shared = kept.find(([, count]) => count === sizes.get(workflow))?.[0];
        const each = kept.slice(0, MAX_VALUES).map(([value, count]) => text.keeps(value, count));
        // A new value for the whole workflow also replaces those of its tasks.
        const ofWorkflow = typed[`${workflow}:*:${given.slice(given.indexOf(":") + 1)}`] || undefined;
        return (
          <label key={key} className="given-value">
            <span>
              <span className="muted">{workflow}</span> {given}
            </span>
            <Input
              size="small"
              value={typed[key] ?? ofWorkflow ?? shared ?? ""}
              placeholder={ofWorkflow ?? shared ?? `${each.join(", ")}${kept.length > MAX_VALUES ? ", …" : ""}`}
              onChange={(event) => onType({ ...typed, [key]: event.target.value })}
            />
          </label>
        );
      })}
      {fields.length > MAX_FIELDS && <span className="muted">{text.more(fields.length - MAX_FIELDS)}</span>}
      {dropped.slice(0, MAX_FIELDS).map(([key, [workflow, name]]) => (
        <span key={key} className="given-dropped warn">
          {text.dropped(workflow, name)}
        </span>
      ))}
    </section>
  );
}

/** Rows for adding a parameter that has no given value yet, or whose value the server refused. */
export function AddedValues({ added, onChange }: { added: AddedValue[]; onChange: (added: AddedValue[]) => void }) {
  const text = useText();
  const change = (place: number, changes: Partial<AddedValue>) =>
    onChange(added.map((each, at) => (at === place ? { ...each, ...changes } : each)));
  return (
    <div className="added-values">
      {added.map((row, place) => (
        <div key={place} className="added-value">
          {(["name", "value"] as const).map((part) => (
            <InlineInput
              key={part}
              label={text[part]}
              size="small"
              value={row[part]}
              onChange={(typed) => change(place, { [part]: typed })}
            />
          ))}
          <SmallIconButton
            label={text.remove}
            icon={<CloseOutlined />}
            onClick={() => onChange(added.filter((_, at) => at !== place))}
          />
        </div>
      ))}
      <Button
        size="small"
        icon={<PlusOutlined aria-hidden />}
        onClick={() => onChange([...added, { name: "", value: "" }])}
      >
        {text.add}
      </Button>
    </div>
  );
}
