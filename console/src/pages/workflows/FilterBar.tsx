import { Button, Select, Space } from "antd";
import type { Schema } from "@/api/client";
import { DateRangeFilter } from "@/shared/dates/DateFilter";
import { TextFilter } from "@/shared/filters/fields";
import { useStateLabels } from "@/shared/states";
import { LabeledCheckbox } from "@/shared/ui/formFields";
import { useUrlParams } from "@/shared/useUrlParams";
import { CYCLES, MATCHES, STATES, SWITCHES, type Filters } from "./filters";
import { useText } from "./text";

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
          <TextFilter name="search" label={text.search} width={330} allowClear={false} maxLength={400} />
          <Select
            aria-label={text.match}
            value={filters.match ?? "fuzzy"}
            onChange={(match) => change({ match: match !== "fuzzy" && match })}
            options={MATCHES.map((value) => ({ value, label: text[value] }))}
            style={{ width: 104 }}
          />
        </Space.Compact>
        {SWITCHES.map((name) => (
          <LabeledCheckbox
            key={name}
            label={text[name]}
            checked={!!filters[name]}
            onChange={(on) => change({ [name]: on })}
          />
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
