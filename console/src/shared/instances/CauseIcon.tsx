import {
  ApartmentOutlined,
  ApiOutlined,
  CheckSquareOutlined,
  ClockCircleOutlined,
  CloseCircleOutlined,
  DatabaseOutlined,
  DisconnectOutlined,
  EyeOutlined,
  FastForwardOutlined,
  FilterOutlined,
  HistoryOutlined,
  HourglassOutlined,
  MinusCircleOutlined,
  PlayCircleOutlined,
  RedoOutlined,
  StepForwardOutlined,
  StopOutlined,
  ToolOutlined,
} from "@ant-design/icons";
import { defineLabels } from "../i18n/defineLabels";

const ICONS = {
  timer: ClockCircleOutlined,
  run: PlayCircleOutlined,
  backfill: HistoryOutlined,
  catchup: FastForwardOutlined,
  repair: ToolOutlined,
  rerun: RedoOutlined,
  resume: StepForwardOutlined,
  "mark-success": CheckSquareOutlined,
  call: ApartmentOutlined,
  datasets: DatabaseOutlined,
  trigger: ApiOutlined,
};
const ENDINGS = {
  error: CloseCircleOutlined,
  timeout: HourglassOutlined,
  lost: DisconnectOutlined,
  killed: StopOutlined,
  precondition_unmet: FilterOutlined,
  not_yet: EyeOutlined,
  marked: CheckSquareOutlined,
  unselected: MinusCircleOutlined,
};

/** What started a run: the timer, a kind of operation, or another origin. */
type RunCause = keyof typeof ICONS;
export const RUN_CAUSES = Object.keys(ICONS) as RunCause[];

export const useCauseLabels = defineLabels({
  timer: ["Timer", "定时调度"],
  run: ["Manual run", "手动运行"],
  backfill: ["Backfill", "补数据"],
  catchup: ["Catch-up", "历史补跑"],
  repair: ["Repair", "修复"],
  rerun: ["Rerun", "重跑"],
  resume: ["Resume", "恢复运行"],
  "mark-success": ["Mark success", "置为成功"],
  call: ["Sub-workflow call", "子工作流调用"],
  datasets: ["Dataset update", "数据集更新"],
  trigger: ["Trigger URL", "接口触发"],
  error: ["Error", "运行出错"],
  timeout: ["Timeout", "超时"],
  lost: ["Lost", "失联"],
  killed: ["Killed", "被终止"],
  precondition_unmet: ["Precondition unmet", "条件不符"],
  not_yet: ["Not yet", "尚未就绪"],
  marked: ["Marked", "人工置为成功"],
  unselected: ["Not selected", "未选中"],
});

/** The icon for what started a run, or for why a task ended. `named` adds the label. */
export function CauseIcon({ cause, named }: { cause: RunCause | keyof typeof ENDINGS; named?: boolean }) {
  const word = useCauseLabels()[cause];
  const Icon = { ...ICONS, ...ENDINGS }[cause];
  if (!named) return <Icon aria-label={word} title={word} />;
  return (
    <span className="nowrap">
      <Icon aria-hidden /> {word}
    </span>
  );
}
