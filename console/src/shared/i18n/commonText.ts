/** The words that many pages share. */

import { language } from "../preferences";
import { defineText } from "./defineText";

/** A draft that was tested has a number below zero. */
export function versionName(version: number): string {
  return version > 0 ? `v${version}` : language.get() === "zh" ? "草稿" : "draft";
}

export const useCommonText = defineText({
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
  refused: ["That was not done", "操作未执行"],
  unanswered: ["The server did not answer", "服务器没有响应"],
});
