/** The options that a backfill and a repair share. */

import { CloseOutlined, PlusOutlined } from "@ant-design/icons";
import { AutoComplete, Button, Collapse, Form, Input, InputNumber, Radio } from "antd";
import dayjs, { type Dayjs } from "dayjs";
import type { ReactNode } from "react";
import { DateRangeInput, useDateRules, type DateRange } from "../dates/DateInput";
import { parseDate } from "../dates/parse";
import { IconButton } from "../ui/buttons";
import { CheckboxField } from "../ui/formFields";
import { useText } from "./text";
import type { Fields } from "./usePlans";
import { useTaskGraphs } from "./WorkflowTaskSelect";

export type MissingUpstream = "refuse" | "upstream" | "ignore";

export interface Choices {
  workflows: string[];
  dates?: DateRange;
  name?: string;
  limit: "own" | "some" | "unlimited";
  parallel: number | null;
  missing: MissingUpstream;
  no_retry?: boolean;
  params: { name?: string; value?: string }[];
}

export function initialChoices(workflows: string[], from?: string | null, to?: string | null): Choices {
  return {
    workflows,
    dates: [from ?? undefined, to ?? undefined],
    limit: "own",
    parallel: 4,
    missing: "refuse",
    params: [],
  };
}

export function commonFields(choices: Choices): Fields {
  const [from, to] = (choices.dates ?? []).map(parseDate);
  return {
    workflows: choices.workflows,
    from,
    to,
    name: choices.name?.trim() || undefined,
    parallel: { own: undefined, some: choices.parallel, unlimited: "unlimited" as const }[choices.limit],
    upstream: choices.missing === "upstream",
    ignore_dependencies: choices.missing === "ignore",
    no_retry: choices.no_retry,
    params: Object.fromEntries(choices.params.map(({ name, value }) => [name?.trim(), value ?? ""])),
  };
}

export function DatesField({ isOptional = false }) {
  const text = useText();
  const [yesterday, lastMonth] = [dayjs().subtract(1, "day"), dayjs().subtract(1, "month")];
  const preset = (label: string, ...days: [Dayjs, Dayjs]) => ({
    label,
    range: () => days.map((day) => day.format("YYYY-MM-DD")) as DateRange,
  });
  const presets = [
    preset(text.yesterday, yesterday, yesterday),
    preset(text.lastDays(7), dayjs().subtract(7, "day"), yesterday),
    preset(text.lastDays(30), dayjs().subtract(30, "day"), yesterday),
    preset(text.lastMonth, lastMonth.startOf("month"), lastMonth.endOf("month")),
  ];
  const rules = useDateRules<DateRange>("date", (dates) =>
    isOptional || (parseDate(dates?.[0]) && parseDate(dates?.[1])) ? undefined : text.chooseDates,
  );
  return (
    <Form.Item name="dates" label={text.dates} {...rules} extra={!isOptional && text.datesHint}>
      <DateRangeInput presets={presets} labels={[text.from, text.to]} />
    </Form.Item>
  );
}

export function ParallelField() {
  const text = useText();
  const limit = Form.useWatch("limit");
  const limits = [
    { value: "own", label: text.ownLimit },
    { value: "unlimited", label: text.unlimited },
    { value: "some", label: text.atMost },
  ];
  return (
    <Form.Item label={text.parallel}>
      <Form.Item name="limit" noStyle>
        <Radio.Group aria-label={text.parallel} options={limits} />
      </Form.Item>
      {limit === "some" && (
        <Form.Item name="parallel" noStyle rules={[{ required: true }]} messageVariables={{ label: text.parallel }}>
          <InputNumber aria-label={text.parallel} min={1} precision={0} />
        </Form.Item>
      )}
    </Form.Item>
  );
}

export function ParamsField() {
  const [text, form] = [useText(), Form.useFormInstance<Choices>()];
  const given = Form.useWatch("params", form) ?? [];
  const graphs = useTaskGraphs(Form.useWatch("workflows", form) ?? [], given.length > 0);
  const declared = graphs.flatMap(({ graph }) => [graph, ...graph.tasks].flatMap((each) => Object.keys(each.params)));
  const options = [...new Set(declared)].map((value) => ({ value }));
  const isOnce = (_: unknown, name?: string) =>
    name && (form.getFieldValue("params") as Choices["params"]).filter((each) => each.name?.trim() === name.trim())[1]
      ? Promise.reject(new Error(text.nameTwice))
      : Promise.resolve();
  const rules = [{ required: true, whitespace: true, message: text.giveName }, { validator: isOnce }];
  return (
    <Form.Item label={text.parameters} extra={given.length > 0 && text.paramsHint}>
      <Form.List name="params">
        {(rows, { add, remove }) => (
          <>
            {rows.map(({ key, name }) => (
              <div key={key} className="launch-param">
                <Form.Item name={[name, "name"]} rules={rules}>
                  <AutoComplete aria-label={text.paramName} placeholder={text.paramName} options={options} />
                </Form.Item>
                <Form.Item name={[name, "value"]}>
                  <Input aria-label={text.paramValue} placeholder={text.paramValue} />
                </Form.Item>
                <IconButton label={text.remove} type="text" icon={<CloseOutlined />} onClick={() => remove(name)} />
              </div>
            ))}
            <Button size="small" icon={<PlusOutlined aria-hidden />} onClick={() => add({})}>
              {text.addParam}
            </Button>
          </>
        )}
      </Form.List>
    </Form.Item>
  );
}

/** `otherwise` labels the default handling of a missing upstream instance. */
export function AdvancedFields({ otherwise, children }: { otherwise: string; children?: ReactNode }) {
  const text = useText();
  const fixes = [
    { value: "refuse", label: otherwise },
    { value: "upstream", label: text.upstream },
    { value: "ignore", label: text.ignore },
  ];
  const fields = (
    <>
      <Form.Item name="name" label={text.name}>
        <Input maxLength={200} placeholder={text.nameHint} />
      </Form.Item>
      {children}
      <Form.Item name="missing" label={text.missing}>
        <Radio.Group aria-label={text.missing} options={fixes} />
      </Form.Item>
      <Form.Item label={text.retries}>
        <CheckboxField name="no_retry" noStyle>
          {text.noRetry}
        </CheckboxField>
      </Form.Item>
    </>
  );
  return (
    <Collapse
      className="launch-advanced"
      ghost
      size="small"
      items={[{ key: "rare", label: text.moreOptions, children: fields }]}
    />
  );
}
