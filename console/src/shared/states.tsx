/** The label and colour of each state. */

import { defineLabels } from "./i18n/defineLabels";

export type Tone = "good" | "bad" | "busy" | "warn" | "cold" | "idle";

export const useStateLabels = defineLabels({
  waiting: ["Waiting", "等待中"],
  queued: ["Queued", "排队中"],
  running: ["Running", "运行中"],
  retrying: ["Retrying", "等待重试"],
  success: ["Success", "成功"],
  skipped: ["Skipped", "已跳过"],
  failed: ["Failed", "失败"],
  blocked: ["Blocked", "上游失败"],
  not_taken: ["Not taken", "分支未选中"],
  cancelled: ["Cancelled", "已取消"],
  frozen: ["Frozen", "已冻结"],
  suspended: ["Suspended", "已挂起"],
  not_triggered: ["Not triggered", "未触发"],
  pending: ["Pending", "待运行"],
  not_run: ["Not run", "未运行"],
  paused: ["Paused", "已暂停"],
  stale: ["Stale", "数据过期"],
  starting: ["Starting", "启动中"],
  restarting: ["Restarting", "重启中"],
  stopping: ["Stopping", "停止中"],
  stopped: ["Stopped", "已停止"],
  finished: ["Finished", "已完成"],
  rejected: ["Rejected", "提交被拒绝"],
  lost: ["Lost", "已丢失"],
  unknown: ["Unknown", "未知"],
  draft: ["Draft", "草稿"],
  published: ["Published", "已发布"],
  online: ["Online", "已上线"],
  online_with_new_version: ["Online, new version", "已上线有新版本"],
});

export type State = keyof ReturnType<typeof useStateLabels>;

export const TONES: Record<State, Tone> = {
  waiting: "idle",
  queued: "busy",
  running: "busy",
  retrying: "warn",
  success: "good",
  skipped: "idle",
  failed: "bad",
  blocked: "bad",
  not_taken: "idle",
  cancelled: "idle",
  frozen: "cold",
  suspended: "warn",
  not_triggered: "warn",
  pending: "idle",
  not_run: "warn",
  paused: "warn",
  stale: "warn",
  starting: "busy",
  restarting: "warn",
  stopping: "busy",
  stopped: "idle",
  finished: "good",
  rejected: "bad",
  lost: "bad",
  unknown: "warn",
  draft: "idle",
  published: "idle",
  online: "good",
  online_with_new_version: "busy",
};

/** Colours for charts, which cannot read CSS variables. They suit both themes. */
export const TONE_COLOURS: Record<Tone, string> = {
  good: "#3a9d5d",
  bad: "#dc4a4a",
  busy: "#3584e4",
  warn: "#e09a1f",
  cold: "#8a6fdf",
  idle: "#97a1ad",
};

export function StateTag({ state, stale }: { state: State; stale?: boolean }) {
  const stateLabels = useStateLabels();
  return (
    <span className="tags">
      <span className={`tag ${TONES[state]}`}>{stateLabels[state]}</span>
      {stale && <span className="tag warn">{stateLabels.stale}</span>}
    </span>
  );
}
