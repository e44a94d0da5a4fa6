import { defineLabels } from "@/shared/i18n/defineLabels";

export const useAlertKinds = defineLabels({
  failed: ["Failed", "运行失败"],
  timeout: ["Timed out", "运行超时"],
  unreachable: ["Flink unreachable", "Flink 集群无响应"],
  not_triggered: ["Not triggered", "未触发"],
  held: ["Missed slots held", "错过的周期已暂缓"],
  suspended: ["Suspended", "已挂起"],
  calendar: ["Calendar running out", "日历即将到期"],
  late: ["Expected late", "预计延迟"],
  deadline: ["Deadline missed", "错过截止时间"],
  stale: ["Stale", "数据过期"],
  recovered: ["Recovered", "已恢复"],
});

export type AlertKind = keyof ReturnType<typeof useAlertKinds>;
