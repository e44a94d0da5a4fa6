import { Input, Select } from "antd";
import dayjs from "dayjs";
import { useState, type ReactNode } from "react";
import { parseClock } from "@/shared/dates/parse";
import { defineText } from "@/shared/i18n/text";
import { child, errorsUnder, textOf, withChild, type FieldError, type Value, type YamlMap } from "../document";
import { FieldErrors, FieldRow, Fields } from "../forms/Field";
import { useScope } from "../forms/scope";
import { useProject } from "../project";
import { CYCLES, defaultSchedule, formatSchedule, parseSchedule, type Cycle, type Parts } from "./cycles";

const useText = defineText({
  cycle: ["Cycle", "调度周期"],
  none: ["Only on request", "仅手动运行"],
  minute: ["Minutes", "分钟"],
  hour: ["Hours", "小时"],
  day: ["Days", "天"],
  week: ["Weekly", "周"],
  month: ["Monthly", "月"],
  year: ["Yearly", "年"],
  cron: ["Cron or text", "Cron 或文本"],
  interval: ["Fixed interval", "固定间隔"],
  every: ["Every", "每隔"],
  past: ["At minute", "第几分钟"],
  time: ["At", "运行时间"],
  days: ["On", "运行日"],
  expression: ["Expression", "表达式"],
  length: ["Interval", "间隔"],
  from: ["Counted from", "起算时间"],
  mon: ["Monday", "周一"],
  tue: ["Tuesday", "周二"],
  wed: ["Wednesday", "周三"],
  thu: ["Thursday", "周四"],
  fri: ["Friday", "周五"],
  sat: ["Saturday", "周六"],
  sun: ["Sunday", "周日"],
  last: ["Last day", "最后一天"],
  "first workday": ["First working day", "第一个工作日"],
  "last workday": ["Last working day", "最后一个工作日"],
});

const WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"] as const;
const ENDS = ["last", "first workday", "last workday"] as const;
type Day = (typeof WEEKDAYS | typeof ENDS)[number];

export const SCHEDULE_KEYS = ["timer", "timezone", "start", "end", "lag", "missed", "catchup", "calendar"];

interface ScheduleFormProps {
  value: YamlMap;
  errors: FieldError[];
  /** The keys to show in addition to `schedule`. */
  keys: string[];
  onChange: (value: YamlMap, field?: string) => void;
}

export function ScheduleForm({ value, errors, keys, onChange }: ScheduleFormProps) {
  const set = (schedule: Value) => onChange(withChild(value, "schedule", schedule), "schedule");
  return (
    <>
      <CycleFields schedule={child(value, "schedule")} onChange={set} />
      <FieldErrors errors={errorsUnder(errors, "schedule")} />
      <Fields shapes={useProject().shapes.workflow} only={keys} {...{ value, errors, onChange }} />
    </>
  );
}

function CycleFields({ schedule, onChange }: { schedule: Value; onChange: (schedule: Value) => void }) {
  const [text, { disabled }] = [useText(), useScope()];
  // Keep the chosen cycle while the user types, because half-typed text may parse as another cycle or as none.
  // The text goes into the schedule unchanged, and the server reports what it cannot parse.
  const [edit, setEdit] = useState<{ schedule: Value; cycle: Cycle; parts: Parts }>();
  const [cycle, parts] = edit && edit.schedule === schedule ? [edit.cycle, edit.parts] : parseSchedule(schedule);

  function write(next: Value, as: Cycle, typedParts = parseSchedule(next)[1]) {
    setEdit({ schedule: next, cycle: as, parts: typedParts });
    onChange(next);
  }

  function set(change: Partial<Parts>) {
    const next = { ...parts, ...change };
    write(formatSchedule(cycle, { ...next, time: parseClock(next.time) ?? next.time }), cycle, next);
  }

  const shared = (label: string) => ({ "aria-label": label, size: "small" as const, disabled });
  const row = (title: string, control: ReactNode) => <FieldRow title={title}>{control}</FieldRow>;
  const typed = (label: string, value: Value, change: (text: string) => void, suffix?: string) =>
    row(
      label,
      <Input
        {...shared(label)}
        suffix={suffix}
        value={textOf(value)}
        onChange={({ target }) => change(target.value)}
      />,
    );
  const part = (label: string, key: keyof Parts, suffix?: string) =>
    typed(label, parts[key], (next) => set({ [key]: next }), suffix);
  const ofInterval = (label: string, key: string) =>
    typed(label, child(schedule, key), (next) => onChange(withChild(schedule, key, next)));
  const days = DAYS[cycle]?.().map((value) => ({ value, label: text[value as Day] ?? value }));

  const options = CYCLES.map((value) => ({ value, label: text[value] }));
  return (
    <>
      {row(
        text.cycle,
        <Select
          {...shared(text.cycle)}
          virtual={false}
          listHeight={320}
          value={cycle}
          options={options}
          onChange={(chosen) => write(defaultSchedule(chosen, schedule), chosen)}
        />,
      )}
      {["minute", "hour", "day"].includes(cycle) && part(text.every, "every", text[cycle].toLowerCase())}
      {cycle === "hour" && part(text.past, "minute")}
      {days &&
        row(
          text.days,
          <Select
            {...shared(text.days)}
            mode="multiple"
            value={parts.days.split(",")}
            options={days}
            onChange={(chosen) => chosen.length && set({ days: chosen.join(",") })}
          />,
        )}
      {(days || cycle === "day") && part(text.time, "time")}
      {cycle === "cron" && typed(text.expression, schedule, (expression) => write(expression, "cron"))}
      {cycle === "interval" && ofInterval(text.length, "interval")}
      {cycle === "interval" && ofInterval(text.from, "from")}
    </>
  );
}

const DAYS: Partial<Record<Cycle, () => readonly string[]>> = {
  week: () => WEEKDAYS,
  month: () => [...Array.from({ length: 31 }, (_, day) => String(day + 1)), ...ENDS],
  year: () => Array.from({ length: 366 }, (_, day) => dayjs("2000-01-01").add(day, "day").format("MM-DD")),
};
