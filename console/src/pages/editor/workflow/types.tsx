/** Shows a task type as the server describes it. */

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
import { language } from "@/shared/preferences";
import { useProject } from "../project";

const ICONS = {
  api: ApiOutlined,
  app: AppstoreOutlined,
  box: BorderOutlined,
  clock: ClockCircleOutlined,
  code: CodeOutlined,
  formula: FunctionOutlined,
  python: PythonOutlined,
  reload: ReloadOutlined,
  shield: SafetyOutlined,
  sql: ConsoleSqlOutlined,
  swap: SwapOutlined,
  tree: ApartmentOutlined,
};

const useText = defineText({ none: ["No type", "未指定类型"] });

export function TaskType({ type }: { type?: string }) {
  const [text, chosen, display] = [useText(), language.use(), useProject().shapes.displays[type ?? ""]];
  const Icon = ICONS[display?.icon ?? "app"];
  return (
    <span className="nowrap">
      <Icon aria-hidden /> {display?.label?.[chosen] ?? type ?? text.none}
    </span>
  );
}
