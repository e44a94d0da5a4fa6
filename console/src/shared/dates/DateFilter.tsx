/** Date and time filters. Invalid text stays in its field, with an error. */

import { useState } from "react";
import { DateInput, RangeRow, useDateError, type DateInputProps, type RangeProps } from "./DateInput";

interface DateFilterProps extends Omit<DateInputProps, "value" | "onChange" | "onFinish"> {
  label: string;
  value?: string | null;
  /** Called with the normalized value, or with undefined if the field was emptied. */
  onChange: (value?: string) => void;
}

export function DateFilter({ label, value, onChange, className = "", style, ...input }: DateFilterProps) {
  const errorOf = useDateError(input.kind);
  const [edit, setEdit] = useState<{ of: typeof value; typed: string; isFinished: boolean }>();
  if (edit && edit.of !== value) setEdit(undefined);
  const error = edit?.isFinished === false ? undefined : errorOf(edit?.typed ?? value ?? "");

  function finish(typed: string) {
    // Forget an emptied field, so that its default value is shown again.
    setEdit(typed ? { of: value, typed, isFinished: true } : undefined);
    if (!errorOf(typed)) onChange(typed || undefined);
  }

  return (
    <div className={`date-filter ${input.kind ?? "date"} ${className}`} style={style}>
      <DateInput
        placeholder={label}
        allowClear
        {...input}
        aria-label={label}
        aria-invalid={!!error}
        status={error ? "error" : undefined}
        value={edit?.typed ?? value ?? ""}
        onChange={(typed) => setEdit({ of: value, typed, isFinished: false })}
        onFinish={finish}
      />
      {error && <div role="alert">{error}</div>}
    </div>
  );
}

/** Either end may be open. */
export function DateRangeFilter({ kind, labels, presets, value = [], onChange }: RangeProps) {
  const [from, to] = value;
  return (
    <RangeRow {...{ presets, onChange }}>
      <DateFilter kind={kind} label={labels[0]} value={from} onChange={(first) => onChange?.([first, to])} />
      <DateFilter kind={kind} label={labels[1]} value={to} onChange={(last) => onChange?.([from, last])} />
    </RangeRow>
  );
}
