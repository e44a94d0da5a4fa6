/** Date and time inputs. They hold text, because Ant Design's pickers silently drop invalid input. */

import { CalendarOutlined, DownOutlined } from "@ant-design/icons";
import { Calendar, Dropdown, Input, Popover, type InputProps } from "antd";
import dayjs from "dayjs";
import { useRef, useState, type ReactNode } from "react";
import { defineText } from "../i18n/text";
import { IconButton } from "../ui/buttons";
import { parseClock, parseDate, parseTime } from "./parse";
import "./dates.css";

const READERS = { date: parseDate, time: parseTime, clock: parseClock };

export type DateKind = keyof typeof READERS;
export type DateRange = [from?: string, to?: string];

const useText = defineText({
  date: (typed: string) => [
    `“${typed}” is not a date. Write it like 2026-03-05 or 20260305.`,
    `“${typed}”不是有效日期，请写成 2026-03-05 或 20260305。`,
  ],
  time: (typed: string) => [
    `“${typed}” is not a time. Write it like 2026-03-05 02:00.`,
    `“${typed}”不是有效时间，请写成 2026-03-05 02:00。`,
  ],
  clock: (typed: string) => [
    `“${typed}” is not a time of day. Write it like 08:30.`,
    `“${typed}”不是有效时刻，请写成 08:30。`,
  ],
  calendar: ["Open the calendar", "打开日历"],
  presets: ["Common ranges", "常用范围"],
});

/** Returns a function that gives a text's error message. Empty text is valid. */
export function useDateError(kind: DateKind = "date"): (typed?: string) => string | undefined {
  const text = useText();
  return (typed) => (typed?.trim() && !READERS[kind](typed) ? text[kind](typed.trim()) : undefined);
}

/** Validation for the `Form.Item` of a `DateInput` or `DateRangeInput`. `check` adds a rule for valid dates. */
export function useDateRules<Value extends string | DateRange>(
  kind?: DateKind,
  check?: (value?: Value) => string | undefined,
) {
  const errorOf = useDateError(kind);
  function validator(_: unknown, value?: Value) {
    const error = ([value].flat() as DateRange).map(errorOf).find(Boolean) ?? check?.(value);
    return error ? Promise.reject(new Error(error)) : Promise.resolve();
  }
  // Delay the error while the user is still typing. Submitting validates at once.
  return { rules: [{ validator }], validateDebounce: 1000 };
}

export interface DateInputProps extends Omit<InputProps, "value" | "onChange"> {
  kind?: DateKind;
  value?: string;
  onChange?: (typed: string) => void;
  /** The field was left after typing, Enter was pressed, or a day was picked. */
  onFinish?: (typed: string) => void;
  /** A finished date is written as 20260305. */
  isCompact?: boolean;
}

/** Shows no error itself. The parent does, with `useDateRules` or `useDateError`. */
export function DateInput({ kind = "date", value = "", onChange, onFinish, isCompact, ...input }: DateInputProps) {
  const text = useText();
  const [isOpen, setOpen] = useState(false);
  const isEdited = useRef(false);

  function finish(typed: string) {
    const read = READERS[kind](typed);
    const written = (isCompact ? read?.replaceAll("-", "") : read) ?? typed.trim();
    isEdited.current = false;
    if (written !== value) onChange?.(written);
    onFinish?.(written);
  }

  const time = parseTime(value);
  const calendar = (
    <Calendar
      key={time}
      className="date-calendar"
      fullscreen={false}
      defaultValue={time ? dayjs(time.slice(0, 10)) : undefined}
      onSelect={(day, { source }) => {
        if (source !== "date") return;
        setOpen(false);
        finish(day.format("YYYY-MM-DD") + (kind === "time" ? (time?.slice(10) ?? "") : ""));
      }}
    />
  );
  const button = (
    <Popover open={isOpen} onOpenChange={setOpen} trigger="click" placement="bottomRight" content={calendar}>
      <button type="button" className="date-open" tabIndex={-1} aria-label={text.calendar} disabled={input.disabled}>
        <CalendarOutlined aria-hidden />
      </button>
    </Popover>
  );
  return (
    <Input
      {...input}
      autoComplete="off"
      value={value}
      suffix={kind !== "clock" && button}
      onChange={({ target }) => {
        isEdited.current = true;
        onChange?.(target.value);
      }}
      onClear={() => finish("")}
      onBlur={() => isEdited.current && finish(value)}
      onPressEnter={(event) => !event.nativeEvent.isComposing && isEdited.current && finish(value)}
    />
  );
}

export interface RangeProps {
  kind?: DateKind;
  labels: [string, string];
  presets?: { label: string; range: () => DateRange }[];
  value?: DateRange;
  onChange?: (range: DateRange) => void;
}

export function DateRangeInput({ id, kind, labels, presets, value = [], onChange }: RangeProps & { id?: string }) {
  const [from, to] = value;
  const named = (label: string) => ({ kind, "aria-label": label, placeholder: label });
  return (
    <RangeRow {...{ presets, onChange }}>
      <DateInput {...named(labels[0])} id={id} value={from} onChange={(typed) => onChange?.([typed, to])} />
      <DateInput {...named(labels[1])} value={to} onChange={(typed) => onChange?.([from, typed])} />
    </RangeRow>
  );
}

export function RangeRow(props: Pick<RangeProps, "presets" | "onChange"> & { children: [ReactNode, ReactNode] }) {
  const [text, { presets, onChange, children }] = [useText(), props];
  const items = presets?.map(({ label, range }) => ({ key: label, label, onClick: () => onChange?.(range()) }));
  return (
    <div className="date-range">
      {children[0]}
      <span aria-hidden>–</span>
      {children[1]}
      {items && (
        <Dropdown menu={{ items }} trigger={["click"]}>
          <IconButton label={text.presets} icon={<DownOutlined aria-hidden />} />
        </Dropdown>
      )}
    </div>
  );
}
