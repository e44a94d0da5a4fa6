import { counted } from "@/shared/i18n/defineLabels";
import { defineText } from "@/shared/i18n/text";

export const useOperationText = defineText({
  title: ["Backfills", "补数据"],
  newBackfill: ["New backfill", "新建补数据"],
  kind: ["Kind", "类型"],
  allKinds: ["All kinds", "全部类型"],
  range: ["Business dates", "业务日期"],
  others: (count: number) => [`and ${count.toLocaleString("en")} more`, `另有 ${count} 个`],
  progress: ["Progress", "进度"],
  endedOf: (ended: number, all: number) => [
    `${ended.toLocaleString("en")} of ${counted(all, "instance")} ended`,
    `共 ${all} 个实例，已结束 ${ended} 个`,
  ],
  unended: ["Not ended only", "仅未结束"],
  none: [
    "There is no backfill yet. A backfill runs workflows for a range of business dates.",
    "还没有补数据记录。补数据会按指定的业务日期范围运行工作流。",
  ],
  noMatch: ["No operation matches these filters.", "没有符合筛选条件的记录。"],

  log: ["Operation log", "操作日志"],
  pauseBy: (user: string) => [`Paused by ${user}`, `${user} 暂停`],
  resumeBy: (user: string) => [`Resumed by ${user}`, `${user} 继续运行`],
  killBy: (user: string) => [`Killed by ${user}`, `${user} 终止`],
  stopBy: (user: string) => [`Stopped by ${user}`, `${user} 停止`],
  wentOn: ["Went on after its upstream was fixed", "上游修复后自动继续"],

  terms: ["Terms", "运行设置"],
  startAt: ["Starts at", "定时开始"],
  parallel: ["At once", "并行实例数"],
  ownLimit: ["Each workflow's own limit", "按各工作流的并行上限"],
  unlimited: ["Unlimited", "不限"],
  order: ["Order", "运行顺序"],
  byNeeds: ["By dependencies", "按依赖关系"],
  asc: ["One date at a time, oldest first", "按业务日期正序逐个运行"],
  desc: ["One date at a time, newest first", "按业务日期倒序逐个运行"],
  ownVersion: ["Each instance's own", "实例原有版本"],
  onlineVersion: ["The online one", "线上版本"],
  options: ["Options", "其他选项"],
  ignoresNeeds: ["Ignores dependencies outside the plan", "忽略计划之外的依赖"],
  noRetry: ["No retries", "失败不重试"],
  outputs: ["Outputs", "输出值"],

  runningNow: ["Running now", "正在运行"],
  heldUp: ["What holds it up", "等待原因"],
  needsOperator: ["Needs an operator", "需要人工处理"],
  isPaused: [
    "It is paused: what runs will finish, and nothing new starts.",
    "已暂停：运行中的实例会继续完成，不再启动新实例。",
  ],
  instances: ["Instances", "实例"],
  note: ["Note", "说明"],
  itsRuns: ["Show in run history", "在运行历史中查看"],
  noItems: ["No instance is in that state.", "没有处于该状态的实例。"],
  purged: [
    "Its list of instances is no longer kept, or their schedule has changed.",
    "实例清单已被清理，或调度周期已变更。",
  ],

  pause: ["Pause", "暂停"],
  paused: ["Paused. What runs now will finish.", "已暂停，运行中的实例会继续完成。"],
  resumed: ["Resumed", "已恢复运行"],
  killed: ["It is being killed", "正在终止"],
  killTitle: (name: string) => [`Kill ${name}?`, `终止 ${name}？`],
  killSays: (running: number, pending: number) => [
    `This kills ${counted(running, "running instance")}, and leaves ${pending.toLocaleString("en")} not yet reached as they are. What has ended keeps its result.`,
    `将终止 ${running} 个运行中的实例；${pending} 个尚未开始的实例不再运行，保持原状。已结束实例的结果会保留。`,
  ],
});
