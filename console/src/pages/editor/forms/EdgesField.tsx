import { Select } from "antd";
import { useState } from "react";
import { useConditionLabels } from "@/shared/graph/Edges";
import { downstreamOf, EDGES, edgesOf, tasksOf, writtenEdges, type Edge } from "../workflow/tasks";
import { RemovableRow } from "./Field";
import { useFormText } from "./labels";
import { useScope, type ControlProps } from "./scope";

/** Edits a task's upstream tasks and their conditions. Tasks that would form a cycle are not offered. */
export function EdgesField({ label, value, onChange }: Pick<ControlProps, "label" | "value" | "onChange">) {
  const [text, conditions, { document, task = "", disabled }] = [useFormText(), useConditionLabels(), useScope()];
  const [offered, setOffered] = useState<string[]>([]);
  const edges = edgesOf(value);

  function set(source: string, edge?: Edge) {
    const next = new Map(edges);
    if (edge) next.set(source, edge);
    else next.delete(source);
    onChange(writtenEdges(next, value));
  }

  function offer() {
    const behind = downstreamOf(document, task);
    setOffered(Object.keys(tasksOf(document)).filter((name) => !behind.has(name)));
  }

  return (
    <div className="editor-rows column">
      {[...edges].map(([source, edge]) => (
        <RemovableRow key={source} label={`${label} ${source}`} isPair onRemove={() => set(source)}>
          <span className="lines">{source}</span>
          <Select
            aria-label={`${label} ${source}`}
            size="small"
            {...{ disabled }}
            value={edge}
            popupMatchSelectWidth={false}
            options={EDGES.map((each) => ({ value: each, label: conditions[each] }))}
            onChange={(chosen) => set(source, chosen)}
          />
        </RemovableRow>
      ))}
      {!disabled && (
        <Select<string | null>
          aria-label={text.addTo(label)}
          size="small"
          showSearch
          placeholder={text.addTask}
          value={null}
          options={offered.filter((name) => !edges.has(name)).map((name) => ({ value: name }))}
          onOpenChange={offer}
          onChange={(source) => source && set(source, "success")}
        />
      )}
    </div>
  );
}
