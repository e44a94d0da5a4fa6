import { Select } from "antd";
import { useCommonText } from "@/shared/i18n/text";
import { useUrlParams } from "@/shared/useUrlParams";

/** Keeps the task in the URL, where the grid, report and code tabs read it. */
export function TaskSelect({ tasks, value }: { tasks: string[]; value: string | undefined }) {
  const [text, [, change]] = [useCommonText(), useUrlParams()];
  return (
    <Select
      aria-label={text.task}
      placeholder={text.task}
      showSearch
      allowClear
      value={value}
      onChange={(task) => change({ task, file: null })}
      options={tasks.map((name) => ({ value: name, label: name }))}
      style={{ width: 240 }}
    />
  );
}
