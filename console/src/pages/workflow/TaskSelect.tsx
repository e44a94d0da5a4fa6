import { Select } from "antd";
import { useUrlParams } from "@/shared/useUrlParams";
import { useCommonText } from "@/shared/i18n/commonText";

/** It keeps the task in the address, where the grid, the report and the code all read it. */
export function TaskSelect({ tasks, value }: { tasks: string[]; value: string | undefined }) {
  const [words, [, change]] = [useCommonText(), useUrlParams()];
  return (
    <Select
      aria-label={words.task}
      placeholder={words.task}
      showSearch
      allowClear
      value={value}
      onChange={(task) => change({ task, file: null })}
      options={tasks.map((name) => ({ value: name, label: name }))}
      style={{ width: 240 }}
    />
  );
}
