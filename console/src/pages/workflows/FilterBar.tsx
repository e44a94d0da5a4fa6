import { SearchOutlined } from "@ant-design/icons";
import { Button, Checkbox, Input, Select, Space } from "antd";
import { useEffect, useEffectEvent, useState } from "react";
import type { Schema } from "@/api/client";
import { DateRangeFilter } from "@/shared/dates/DateFilter";
import { useStateLabels } from "@/shared/states";
import { useUrlParams } from "@/shared/useUrlParams";
import { CYCLES, MATCHES, STATES, SWITCHES, type Filters } from "./filters";
import { useText } from "./text";

const TYPING_MS = 200;

export function FilterBar({ filters, facets }: { filters: Filters; facets?: Schema<"WorkflowFacets"> }) {
  const [text, states] = [useText(), useStateLabels()];
  const [urlParams, change] = useUrlParams();
  const choices = [
    ["state", text.state, STATES.map((value) => ({ value, label: states[value] }))],
    ["owner", text.owner, facets?.owners.map((value) => ({ value, label: value }))],
    ["type", text.type, facets?.types.map((value) => ({ value, label: value }))],
    ["cycle", text.cycle, CYCLES.map((value) => ({ value, label: text[value] }))],
  ] as const;
  return (
    <>
      <div className="toolbar">
        <Space.Compact>
          <Search value={filters.search ?? ""} onChange={(search) => change({ search })} />
          <Select
            aria-label={text.match}
            value={filters.match ?? "fuzzy"}
            onChange={(match) => change({ match: match !== "fuzzy" && match })}
            options={MATCHES.map((value) => ({ value, label: text[value] }))}
            style={{ width: 104 }}
          />
        </Space.Compact>
        {SWITCHES.map((name) => (
          <Checkbox key={name} checked={!!filters[name]} onChange={(event) => change({ [name]: event.target.checked })}>
            {text[name]}
          </Checkbox>
        ))}
        {urlParams.size > 0 && (
          <Button
            type="link"
            onClick={() => change(Object.fromEntries([...urlParams.keys()].map((name) => [name, null])))}
          >
            {text.clear}
          </Button>
        )}
      </div>
      <div className="toolbar">
        {choices.map(([name, label, options]) => (
          <Select<string[]>
            key={name}
            mode="multiple"
            allowClear
            maxTagCount={1}
            aria-label={label}
            placeholder={label}
            value={filters[name]}
            onChange={(values) => change({ [name]: values })}
            options={options}
            popupMatchSelectWidth={false}
            style={{ minWidth: 140 }}
          />
        ))}
        <DateRangeFilter
          labels={[text.publishedFrom, text.publishedTo]}
          value={[filters.published_from ?? undefined, filters.published_to ?? undefined]}
          onChange={([published_from, published_to]) => change({ published_from, published_to })}
        />
      </div>
    </>
  );
}

/** It asks the server once typing pauses. */
function Search({ value, onChange }: { value: string; onChange: (value: string) => void }) {
  const text = useText();
  const [typed, setTyped] = useState<string>();
  const send = useEffectEvent(onChange);
  if (typed === value) setTyped(undefined);
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => send(typed), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <Input
      aria-label={text.search}
      placeholder={text.search}
      prefix={<SearchOutlined aria-hidden className="muted" />}
      maxLength={400}
      value={typed ?? value}
      onChange={(event) => setTyped(event.target.value)}
      style={{ width: 330 }}
    />
  );
}
