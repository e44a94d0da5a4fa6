/** The controls for single values. */

import { AutoComplete, Input, Select } from "antd";
import { useState } from "react";
import { useGet } from "@/api/queries";
import { textOf, asBoolean, type Value } from "../document";
import { nameOf } from "../paths";
import { namesOf, useProject, type Project } from "../project";
import { useChoiceLabel, useFormText } from "./labels";
import { useScope, type ControlProps } from "./scope";

const LONG = ["description", "query", "where", "pre_clean", "body", "command", "on_kill", "json", "shell"];
const EXAMPLES: Record<string, string> = {
  start: "2026-01-01",
  end: "2026-12-31",
  deadline: "07:00",
  savepoints: "file:///data/savepoints",
  label: "yyyy-MM-dd",
};

export function Scalar({ name, label, shape, value, errors, holderKey, onChange }: ControlProps) {
  const [formText, choices, project, { disabled }] = [useFormText(), useChoiceLabel(), useProject(), useScope()];
  const shared = { "aria-label": label, size: "small", disabled, status: errors.length ? "error" : undefined } as const;
  const type = (typed: string | undefined) => onChange(typed || undefined, label);
  if (shape.kind === "flag" || shape.kind === "choice") {
    const truth = shape.kind === "flag" ? asBoolean(value) : undefined;
    const values = shape.kind === "flag" ? ["true", "false"] : (shape.choices ?? []);
    return (
      <Select
        {...shared}
        allowClear
        placeholder={shape.required ? undefined : formText.byDefault(shape.preset && choices(shape.preset))}
        value={truth === undefined ? textOf(value) || undefined : String(truth)}
        options={values.map((each) => ({ value: each, label: choices(each) }))}
        onChange={(chosen) => onChange(chosen)}
      />
    );
  }
  if (project.shapes.displays[name]?.refers_to === "workflow")
    return <UpstreamSelect {...{ label, value, onChange }} />;
  const offered = suggestions(project, name === "name" || name === "file" ? (holderKey ?? "") : name);
  if (offered) {
    const found = offered.filter((each) => each.toLowerCase().includes(textOf(value).toLowerCase()));
    const options = (offered.includes(textOf(value)) ? offered : found).map((each) => ({ value: each }));
    return (
      <AutoComplete
        {...shared}
        placeholder={name === "inputs" ? holderKey : undefined}
        value={textOf(value)}
        options={options}
        onChange={type}
      />
    );
  }
  // A body written as a mapping is sent as JSON, so it can be edited as JSON text.
  const text = typeof value === "object" && value ? JSON.stringify(value) : textOf(value);
  if (LONG.includes(name) || text.includes("\n")) {
    return (
      <Input.TextArea
        {...shared}
        autoSize={{ maxRows: 8 }}
        value={text}
        onChange={({ target }) => type(target.value)}
      />
    );
  }
  const example = shape.kind === "duration" ? "1h30m" : EXAMPLES[name];
  const placeholder = shape.preset ? formText.byDefault(shape.preset) : example && formText.example(example);
  return <Input {...shared} placeholder={placeholder} value={text} onChange={({ target }) => type(target.value)} />;
}

function suggestions(project: Project, name: string): string[] | undefined {
  if (name === "connection") return project.connections;
  if (["dataset", "datasets", "inputs"].includes(name)) return namesOf(project, "dataset");
  const subject = project.shapes.displays[name]?.refers_to;
  if (subject) return namesOf(project, subject);
  if (name === "connector") return ["kafka", "upsert-kafka", "jdbc", "filesystem", "datagen", "print"];
  if (name === "jars" || name === "flink_jar")
    return project.files.map(({ path }) => path).filter((it) => it.endsWith(".jar"));
  if (name === "timezone") return Intl.supportedValuesOf("timeZone");
  if (name === "dialect") return ["hive", "spark", "postgres", "mysql", "duckdb", "sqlite"];
}

export function useUpstreams(search: string) {
  const [{ space }, { path }] = [useProject(), useScope()];
  return useGet("/drafts/upstreams", { space, workflow: nameOf(path), search }, { everyMs: 30_000, keep: true }).data;
}

/** Selects an upstream workflow. Workflows that would form a cycle are not offered. */
export function UpstreamSelect({
  label,
  value,
  onChange,
}: {
  label: string;
  value: Value;
  onChange: (value: Value) => void;
}) {
  const [text, { disabled }] = [useFormText(), useScope()];
  const [search, setSearch] = useState("");
  const options = useUpstreams(search)?.map(({ workflow, online }) => ({
    value: workflow,
    label: online ? workflow : `${workflow} (${text.notOnline})`,
  }));
  return (
    <Select
      aria-label={label}
      size="small"
      {...{ disabled, options }}
      showSearch={{ onSearch: setSearch, optionFilterProp: "value" }}
      value={textOf(value) || undefined}
      onChange={(chosen) => onChange(chosen)}
    />
  );
}

interface NameInputProps {
  label: string;
  name: string;
  placeholder?: string;
  isTaken: (name: string) => boolean;
  onName: (name: string) => void;
}

/** Edits a key. The key changes on blur or Enter, because a half-typed name may equal another key. */
export function NameInput({ label, name, placeholder, isTaken, onName }: NameInputProps) {
  const [text, { disabled }] = [useFormText(), useScope()];
  const [typed, setTyped] = useState<string>();
  const wanted = typed?.trim() || name;
  const clashes = wanted !== name && isTaken(wanted);

  function finish() {
    if (clashes) return;
    setTyped(undefined);
    if (wanted !== name) onName(wanted);
  }

  return (
    <div>
      <Input
        aria-label={label}
        size="small"
        {...{ placeholder, disabled }}
        status={clashes ? "error" : undefined}
        value={typed ?? name}
        onChange={({ target }) => setTyped(target.value)}
        onBlur={finish}
        onPressEnter={(event) => !event.nativeEvent.isComposing && finish()}
      />
      {clashes && <div className="editor-error">{text.taken}</div>}
    </div>
  );
}
