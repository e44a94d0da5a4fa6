/** Maps the source's columns to the target's columns. */

import { ArrowRightOutlined } from "@ant-design/icons";
import { useMutation } from "@tanstack/react-query";
import { AutoComplete, Button } from "antd";
import { post, type Schema } from "@/api/client";
import { defineText } from "@/shared/i18n/text";
import { asList, asMap, child, keyed, textOf, withChild, type Value, type YamlMap } from "../document";
import { saveAll } from "../drafts/openDrafts";
import { kindOf, nameOf } from "../paths";
import { useProject } from "../project";
import { NameInput } from "./inputs";
import { useFormText } from "./labels";
import { useScope, type ControlProps, type Scope } from "./scope";

type End = Omit<Schema<"ColumnQuery">, "space">;

const useText = defineText({
  read: ["Read the columns", "读取字段"],
  byName: ["Columns that are not listed go by name.", "未列出的字段按同名对应。"],
  add: ["Add a source column", "添加源字段"],
  ignored: ["ignored", "已忽略"],
  unmatched: ["no such column", "目标表无此字段"],
  source: ["Source", "源"],
  target: ["Target", "目标"],
});

export function MappingField({ label, value, holder, holderKey, onChange }: ControlProps) {
  const [text, formText, { space }, scope] = [useText(), useFormText(), useProject(), useScope()];
  const [mapping, ends] = [asMap(value), endsOf(scope, holder, holderKey)];
  const columns = useMutation({
    async mutationFn() {
      await saveAll(space);
      return Promise.allSettled(ends.map((end) => end && post("/previews/columns", { space, ...end })));
    },
  });
  const read = (columns.data ?? []).map((each) => (each.status === "fulfilled" ? each.value : undefined));
  const [sources, targets] = holder.sink === undefined ? read : [holder.source, holder.sink].map(declared);
  const ignored = asList(child(holder, "ignore"));

  function set(source: string, target: Value) {
    const next = withChild(mapping, source, target);
    onChange(Object.keys(next).length ? next : undefined, `${label} ${source}`);
  }

  function byName(source: string): string {
    if (ignored.includes(source)) return text.ignored;
    return targets ? (targets.find((each) => each.toLowerCase() === source.toLowerCase()) ?? text.unmatched) : source;
  }

  return (
    <div className="editor-rows column">
      {[...new Set([...(sources ?? []), ...Object.keys(mapping)])].map((source) => (
        <div key={source} className="editor-mapped">
          <span className="mono lines">{source}</span>
          <ArrowRightOutlined aria-hidden />
          <AutoComplete
            aria-label={`${label} ${source}`}
            size="small"
            allowClear
            disabled={scope.disabled}
            placeholder={byName(source)}
            status={!child(mapping, source) && byName(source) === text.unmatched ? "warning" : undefined}
            value={textOf(child(mapping, source))}
            options={targets?.map((each) => ({ value: each }))}
            onChange={(target) => set(source, target || (sources?.includes(source) ? undefined : ""))}
            onBlur={() => child(mapping, source) === "" && set(source, undefined)}
          />
        </div>
      ))}
      {columns.data?.map(
        (each, index) =>
          each.status === "rejected" && (
            <div key={index} className="editor-error lines">
              {index ? text.target : text.source}: {(each.reason as Error).message}
            </div>
          ),
      )}
      {columns.error && <div className="editor-error">{columns.error.message}</div>}
      {!scope.disabled && (
        <div className="toolbar">
          <NameInput
            label={formText.addTo(label)}
            placeholder={text.add}
            name=""
            isTaken={(name) => Object.hasOwn(mapping, name)}
            onName={(name) => set(name, name)}
          />
          {ends.some(Boolean) && (
            <Button size="small" loading={columns.isPending} onClick={() => columns.mutate()}>
              {text.read}
            </Button>
          )}
          <span className="muted">{text.byName}</span>
        </div>
      )}
    </div>
  );
}

/** The columns of a pipeline's source or sink. */
function declared(table: Value): string[] | undefined {
  const names = Object.keys(asMap(child(table, "columns")));
  return names.length ? names : undefined;
}

/** Returns where to read the source's and the target's columns. A file's columns are visible only to a task. */
function endsOf({ path, document }: Scope, holder: YamlMap, holderKey?: string): (End | undefined)[] {
  if (kindOf(path) === "dataset") {
    return [
      endOf({ connection: child(document, "connection") ?? null, ...asMap(holder.from) }),
      { dataset: nameOf(path) },
    ];
  }
  if (kindOf(path) !== "transform") return [endOf(asMap(holder.from)), endOf(holder.to ? asMap(holder.to) : holder)];
  const named = Object.entries(keyed(child(document, "inputs"))).map(([name, dataset]) => [
    name,
    textOf(dataset) || name,
  ]);
  const source = endOf({ query: holder.sql ?? null });
  return [source && { ...source, inputs: Object.fromEntries(named) }, { dataset: textOf(holder.dataset) || holderKey }];
}

function endOf(end: YamlMap): End | undefined {
  const [dataset, table, query, connection] = ["dataset", "table", "query", "connection"].map(
    (key) => textOf(end[key]) || undefined,
  );
  const file = textOf(child(end.query, "file")) || undefined;
  return (dataset ?? table ?? query ?? file) ? { dataset, table, query, file, connection } : undefined;
}
