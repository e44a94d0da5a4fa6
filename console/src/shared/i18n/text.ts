/** The phrases that many pages share. */

import { language } from "../preferences";
import { defineLabels, type Phrases, type Translated } from "./defineLabels";

/** A tested draft has a negative version number. */
export function versionName(version: number): string {
  return version > 0 ? `v${version}` : language.get() === "zh" ? "草稿" : "draft";
}

const COMMON = {
  space: ["Space", "作业空间"],
  workflow: ["Workflow", "工作流"],
  task: ["Task", "任务"],
  instance: ["Instance", "实例"],
  bizdate: ["Business date", "业务日期"],
  slot: ["Slot", "计划时间"],
  state: ["State", "状态"],
  type: ["Type", "类型"],
  version: ["Version", "版本"],
  owner: ["Owner", "负责人"],
  started: ["Started", "开始时间"],
  ended: ["Ended", "结束时间"],
  duration: ["Duration", "耗时"],
  deadline: ["Deadline", "截止时间"],
  parameters: ["Parameters", "参数"],
  log: ["Log", "日志"],
  actions: ["Actions", "操作"],
  run: ["Run", "手动运行"],
  rerun: ["Rerun", "重跑"],
  resume: ["Resume", "恢复运行"],
  markSuccess: ["Mark success", "置为成功"],
  kill: ["Kill", "终止"],
  backfill: ["Backfill", "补数据"],
  repair: ["Repair", "修复"],
  freeze: ["Freeze", "冻结"],
  unfreeze: ["Unfreeze", "解冻"],
  online: ["Put online", "上线"],
  offline: ["Take offline", "下线"],
  delete: ["Delete", "删除"],
  saved: ["Saved", "已保存"],
  save: ["Save", "保存"],
  cancel: ["Cancel", "取消"],
  close: ["Close", "关闭"],
  search: ["Search", "搜索"],
  more: ["Show more", "加载更多"],
  retry: ["Try again", "重试"],
  loading: ["Loading", "加载中"],
  notLoaded: ["This could not be loaded", "无法加载"],
  refused: ["The action failed", "操作未执行"],
  unanswered: ["The server did not answer", "服务器没有响应"],
  name: ["Name", "名称"],
  edit: ["Edit", "编辑"],
  remove: ["Remove", "移除"],
  add: ["Add", "添加"],
  description: ["Description", "描述"],
  test: ["Test", "测试"],
  removed: ["Removed", "已移除"],
  unlimited: ["No limit", "不限"],
  done: ["Done", "完成"],
  code: ["Code", "代码"],
  user: ["User", "操作人"],
  time: ["Time", "时间"],
  workflows: ["Workflows", "工作流"],
  file: ["File", "文件"],
  publish: ["Publish…", "发布…"],
  clear: ["Clear filters", "清除筛选"],
  worker: ["Worker", "执行节点"],
  all: ["All", "全部"],
  password: ["Password", "密码"],
  offlineAndDelete: ["Take offline and delete", "下线并删除"],
  problems: (count: number) => [counted(count, "problem"), `${count} 个问题`],
  mode: ["Mode", "模式"],
  today: ["Today", "今天"],
  diff: ["Changes", "改动"],
  connection: ["Connection", "数据连接"],
  created: ["Created", "创建时间"],
  queue: ["Queue", "队列"],
  rowsRead: ["Rows read", "读取行数"],
  rowsWritten: ["Rows written", "写入行数"],
  rowsDirty: ["Dirty rows", "脏数据行数"],
  adhoc: ["Ad hoc", "临时"],
  select: (name: string) => [`Select ${name}`, `选择 ${name}`],
  details: ["Details", "详情"],
  value: ["Value", "值"],
  scheduled: ["Scheduled", "等待开始"],
  script: ["Script", "脚本"],
  rollback: ["Roll back", "回滚"],
  plan: ["Schedule plan", "调度计划"],
  report: ["Run report", "运行报告"],
  allTasks: ["All tasks", "全部任务"],
  yesterday: ["Yesterday", "昨天"],

  differs: ["Draft differs", "草稿有改动"],
  form: ["Form", "表单"],
  download: ["Download", "下载"],
  timezone: ["Time zone", "时区"],
  import: ["Import from Excel", "从 Excel 导入"],
  copy: ["Copy", "复制"],
} satisfies Phrases;

export const useCommonText = defineLabels(COMMON);

/** Returns a hook that gives a feature's own phrases together with the common ones. Its own take precedence. */
export function defineText<const P extends Phrases>(phrases: P) {
  return defineLabels({ ...COMMON, ...phrases }) as () => Omit<Translated<typeof COMMON>, keyof P> & Translated<P>;
}

/** Formats a count with its English noun: "1 task", "1,200 tasks". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
