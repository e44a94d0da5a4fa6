import { Form, Radio, Select } from "antd";
import dayjs from "dayjs";
import { useGet } from "@/api/queries";
import { DateInput, DateRangeInput, useDateRules, type DateRange } from "../dates/DateInput";
import { parseClock, parseTime } from "../dates/parse";
import { useSpaces } from "../session";
import { CheckboxField } from "../ui/formFields";
import { AdvancedFields, commonFields, DatesField, initialChoices, ParallelField, ParamsField } from "./fields";
import type { Choices } from "./fields";
import { LaunchDialog } from "./LaunchDialog";
import { useText } from "./text";
import type { Fields } from "./usePlans";
import { WorkflowTaskSelect } from "./WorkflowTaskSelect";

export interface BackfillDialogProps {
  /** Each is `space/name` or `space/name:task`. */
  workflows: string[];
  /** Business dates. */
  from?: string | null;
  to?: string | null;
  downstream?: boolean;
  onlyUnsuccessful?: boolean;
  onClose: () => void;
}

type AsSent =
  "downstream" | "range_only" | "spaces" | "types" | "include" | "exclude" | "skip_frozen" | "only_unsuccessful";

interface BackfillChoices extends Choices, Pick<Fields, AsSent> {
  order: "any" | "asc" | "desc";
  future?: boolean;
  between?: DateRange;
  start_at?: string;
}

function toFields(choices: BackfillChoices): Fields {
  const { downstream, range_only, spaces, types, include, exclude, skip_frozen, only_unsuccessful } = choices;
  return {
    ...commonFields(choices),
    ...{ include, exclude, skip_frozen, only_unsuccessful },
    ...(downstream && { downstream, range_only, spaces, types }),
    only_due: choices.future ? false : undefined,
    order: choices.order === "any" ? undefined : choices.order,
    between: choices.between?.some(parseClock) ? choices.between.map(parseClock).join("-") : undefined,
    start_at: parseTime(choices.start_at),
  };
}

export function BackfillDialog({ workflows, from, to, downstream, onlyUnsuccessful, onClose }: BackfillDialogProps) {
  const text = useText();
  const last = to ?? from ?? dayjs().subtract(1, "day").format("YYYY-MM-DD");
  const initial: BackfillChoices = {
    ...initialChoices(workflows, from ?? last, last),
    downstream,
    only_unsuccessful: onlyUnsuccessful,
    order: "any",
  };
  const startRules = useDateRules("time");
  const betweenRules = useDateRules<DateRange>("clock", (times) =>
    !parseClock(times?.[0]) === !parseClock(times?.[1]) ? undefined : text.bothTimes,
  );
  const orders = [
    { value: "any", label: text.anyOrder },
    { value: "asc", label: text.asc },
    { value: "desc", label: text.desc },
  ];
  return (
    <LaunchDialog title={text.backfill} route="/backfills" {...{ initial, toFields, onClose }}>
      <Form.Item name="workflows" label={text.workflows} rules={[{ required: true, message: text.chooseWorkflow }]}>
        <WorkflowTaskSelect label={text.workflows} />
      </Form.Item>
      <DatesField />
      <Form.Item label={text.scope}>
        <CheckboxField name="downstream" noStyle>
          {text.downstream}
        </CheckboxField>
        <CheckboxField name="only_unsuccessful" noStyle>
          {text.onlyUnsuccessful}
        </CheckboxField>
        <CheckboxField name="skip_frozen" noStyle>
          {text.skipFrozen}
        </CheckboxField>
        <CheckboxField name="future" noStyle>
          {text.future}
        </CheckboxField>
      </Form.Item>
      <DownstreamFields />
      <Form.Item name="order" label={text.order}>
        <Radio.Group aria-label={text.order} options={orders} />
      </Form.Item>
      <ParallelField />
      <ParamsField />
      <AdvancedFields otherwise={text.refuse}>
        <Form.Item name="include" label={text.include}>
          <WorkflowTaskSelect label={text.include} />
        </Form.Item>
        <Form.Item name="exclude" label={text.exclude}>
          <WorkflowTaskSelect label={text.exclude} />
        </Form.Item>
        <Form.Item name="between" label={text.between} extra={text.betweenHint} {...betweenRules}>
          <DateRangeInput kind="clock" labels={[text.firstTime, text.lastTime]} />
        </Form.Item>
        <Form.Item name="start_at" label={text.startAt} extra={text.startAtHint} {...startRules}>
          <DateInput kind="time" style={{ maxWidth: 240 }} />
        </Form.Item>
      </AdvancedFields>
    </LaunchDialog>
  );
}

function DownstreamFields() {
  const text = useText();
  const spaces = useSpaces() ?? [];
  const types = Object.keys(useGet("/forms", undefined, { everyMs: 3_600_000 }).data?.types ?? {});
  return (
    Form.useWatch("downstream") && (
      <Form.Item label={text.readers}>
        <div className="launch-parts">
          <Form.Item name="spaces" noStyle>
            <Select
              mode="multiple"
              aria-label={text.spaces}
              placeholder={text.anySpace}
              options={spaces.map((space) => ({ value: space.name }))}
            />
          </Form.Item>
          <Form.Item name="types" noStyle>
            <Select
              mode="tags"
              aria-label={text.types}
              placeholder={text.anyType}
              options={types.map((value) => ({ value }))}
            />
          </Form.Item>
          <CheckboxField name="range_only" noStyle>
            {text.rangeOnly}
          </CheckboxField>
        </div>
      </Form.Item>
    )
  );
}
