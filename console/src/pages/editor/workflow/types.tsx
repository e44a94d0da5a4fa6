/** How each type of task is shown. */

import {
  ApartmentOutlined,
  ApiOutlined,
  AppstoreOutlined,
  BorderOutlined,
  ClockCircleOutlined,
  CodeOutlined,
  ConsoleSqlOutlined,
  FunctionOutlined,
  PythonOutlined,
  ReloadOutlined,
  SafetyOutlined,
  SwapOutlined,
} from "@ant-design/icons";
import { defineText } from "@/shared/i18n/text";
import { useLabel } from "../forms/labels";

const ICONS: Record<string, typeof CodeOutlined> = {
  sql: ConsoleSqlOutlined,
  shell: CodeOutlined,
  python: PythonOutlined,
  noop: BorderOutlined,
  workflow: ApartmentOutlined,
  check: SafetyOutlined,
  wait: ClockCircleOutlined,
  http: ApiOutlined,
  sync: SwapOutlined,
  refresh: ReloadOutlined,
  transform: FunctionOutlined,
};

const useText = defineText({ workflow: ["Sub-workflow", "子工作流"], none: ["No type", "未指定类型"] });

export function TaskType({ type }: { type?: string }) {
  const [text, labelOf] = [useText(), useLabel()];
  const Icon = ICONS[type ?? ""] ?? AppstoreOutlined;
  return (
    <span className="nowrap">
      <Icon aria-hidden /> {!type ? text.none : type === "workflow" ? text.workflow : labelOf(type)}
    </span>
  );
}
