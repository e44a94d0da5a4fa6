/** Filter controls that each edit one URL parameter. */

import { SearchOutlined } from "@ant-design/icons";
import { Select, Switch } from "antd";
import dayjs from "dayjs";
import { useEffect, useEffectEvent, useState, type ReactNode } from "react";
import { DateRangeFilter } from "../dates/DateFilter";
import type { DateRange } from "../dates/DateInput";
import { defineText } from "../i18n/text";
import { InlineInput } from "../ui/formFields";
import { useUrlParams } from "../useUrlParams";

const PAUSE_MS = 300;

const TIME = "YYYY-MM-DD HH:mm:ss";

const useText = defineText({
  hour: ["Last hour", "最近 1 小时"],
  day: ["Last 24 hours", "最近 24 小时"],
  week: ["Last 7 days", "最近 7 天"],
});

interface Field {
  name: string;
  label: string;
  width?: number;
}

/** Returns a parameter's valid values. The user may have typed other values into the URL. */
export function knownValues<T extends string>(fields: URLSearchParams, name: string, known: readonly T[]): T[] {
  return known.filter((each) => fields.getAll(name).includes(each));
}

type TextFilterProps = Field & { digits?: boolean; allowClear?: boolean; maxLength?: number };

/** Updates the URL after a pause in typing. */
export function TextFilter({ name, label, width = 170, digits, ...input }: TextFilterProps) {
  const [urlParams, change] = useUrlParams();
  const value = urlParams.get(name) ?? "";
  const [typed, setTyped] = useState(value);
  const [seen, setSeen] = useState(value);
  if (value !== seen) {
    setSeen(value);
    setTyped(value);
  }
  const commit = useEffectEvent(() => {
    if (typed === value) return;
    setSeen(typed);
    change({ [name]: typed });
  });
  useEffect(() => {
    const timer = setTimeout(() => commit(), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <InlineInput
      label={label}
      prefix={digits ? undefined : <SearchOutlined aria-hidden className="muted" />}
      allowClear
      maxLength={digits ? 6 : 200}
      style={{ width }}
      {...input}
      value={typed}
      onChange={(typed) => setTyped(digits ? typed.replace(/\D/g, "").replace(/^0+/, "") : typed)}
    />
  );
}

export function ChoiceFilter<T extends string>({
  name,
  label,
  width = 140,
  values,
  show,
}: Field & { values: readonly T[]; show: (value: T) => ReactNode }) {
  const [urlParams, change] = useUrlParams();
  return (
    <Select<T[]>
      aria-label={label}
      placeholder={label}
      mode="multiple"
      allowClear
      showSearch={false}
      virtual={false}
      listHeight={400}
      maxTagCount={2}
      popupMatchSelectWidth={false}
      style={{ minWidth: width }}
      value={knownValues(urlParams, name, values)}
      onChange={(picked) => change({ [name]: picked })}
      options={values.map((value) => ({ value, label: show(value) }))}
    />
  );
}

export function SwitchFilter({ name, label }: Field) {
  const [urlParams, change] = useUrlParams();
  return (
    <label className="toolbar nowrap" style={{ marginInline: 4, gap: 6 }}>
      <Switch size="small" checked={urlParams.get(name) === "true"} onChange={(on) => change({ [name]: on })} /> {label}
    </label>
  );
}

/** A range of dates, or with `times` a range of times in the browser's zone. Either end may be open. */
export function RangeFilter({
  names,
  labels,
  times,
}: {
  names: [string, string];
  labels: [string, string];
  times?: boolean;
}) {
  const text = useText();
  const [urlParams, change] = useUrlParams();
  function read(name: string) {
    const given = urlParams.get(name) ?? undefined;
    if (!times || !given || !dayjs(given).isValid()) return given;
    return dayjs(given).format(TIME).replace(/:00$/, "");
  }
  const write = (typed?: string) => (times && typed ? dayjs(typed).format() : typed);
  const ago = (count: number, unit: "h" | "d") =>
    dayjs()
      .subtract(count, unit)
      .startOf("minute")
      .format(times ? TIME : "YYYY-MM-DD");
  const since = (label: string, hours: number) => ({ label, range: (): DateRange => [ago(hours, "h")] });
  const days = (label: string, first: number, last: number) => ({
    label,
    range: (): DateRange => [ago(first, "d"), ago(last, "d")],
  });
  return (
    <DateRangeFilter
      kind={times ? "time" : "date"}
      labels={labels}
      presets={
        times
          ? [since(text.hour, 1), since(text.day, 24), since(text.week, 7 * 24)]
          : [days(text.today, 0, 0), days(text.yesterday, 1, 1), days(text.week, 7, 1)]
      }
      value={[read(names[0]), read(names[1])]}
      onChange={([from, to]) => change({ [names[0]]: write(from), [names[1]]: write(to) })}
    />
  );
}
