import { defineLabels } from "@/shared/i18n/defineLabels";
import { defineText } from "@/shared/i18n/text";

export const useText = defineText({
  title: ["Streams", "实时作业"],
  name: ["Stream", "作业名称"],
  status: ["Status", "发布状态"],
  running: ["State", "运行状态"],
  published: ["Published", "发布"],
  putOnline: ["Put online", "上线"],
  uptime: ["Uptime", "运行时长"],
  restarts: ["Restarts", "重启次数"],
  checkpoints: ["Checkpoints", "检查点数"],
  lastSaved: ["Last checkpoint", "最近检查点"],
  reason: ["Reason", "原因"],
  created: ["Asked for", "提交时间"],
  job: ["Flink job", "Flink 作业 ID"],
  restored: ["Restored from", "恢复自"],
  savepoint: ["Its state is in", "状态保存在"],
  cluster: ["Cluster", "集群"],
  exceptions: ["Exceptions", "异常"],
  what: ["What", "操作"],
  detail: ["Detail", "详情"],
  instances: ["Instances", "实例"],
  versions: ["Versions", "版本"],
  log: ["Operation log", "操作日志"],
  definition: ["Definition", "定义"],
  changes: ["Changes", "改动"],
  find: ["Find a stream", "查找实时作业"],
  none: [
    "There are no streams. Make one in the Editor, or put a file in streams/ and apply it.",
    "还没有实时作业。可在“开发”中新建，或在 streams/ 目录下添加文件后执行 apply。",
  ],
  noMatch: ["No stream matches.", "没有符合条件的实时作业。"],
  never: ["It has no instances.", "还没有实例。"],
  silent: [
    "Its cluster does not answer, so nothing is known of the job. It may well be running.",
    "集群无响应，作业状态未知，可能仍在运行。",
  ],
  notOnline: (runs: number, online: number) => [
    `It runs v${runs}, but v${online} is online.`,
    `正在运行 v${runs}，但线上版本是 v${online}。`,
  ],
  behind: (runs: number, latest: number) => [
    `It runs v${runs}, and v${latest} has been published.`,
    `正在运行 v${runs}，已发布的最新版本是 v${latest}。`,
  ],
  noState: [
    "It has no state to go on from. Starting it takes a savepoint, or your word to read its sources anew.",
    "没有可继续的状态。启动时需指定保存点，或确认从头读取数据源。",
  ],
});

export const useEventLabels = defineLabels({
  publish: ["Published", "发布"],
  online: ["Put online", "上线"],
  offline: ["Taken offline", "下线"],
  rename: ["Renamed", "重命名"],
  start: ["Start asked for", "请求启动"],
  stop: ["Stop asked for", "请求停止"],
  stop_cancel: ["Cancelled, without a savepoint", "取消作业，不生成保存点"],
  stop_forget: ["Given up; it may still be running", "放弃作业，它可能仍在运行"],
  restart: ["Restart asked for", "请求重启"],
  upgrade: ["Upgrade asked for", "请求升级"],
  not_stopped: ["Could not be stopped", "停止失败"],
  failing: ["Keeps restarting", "反复重启"],
  unreachable: ["Cluster does not answer", "集群无响应"],
  recovered: ["Recovered", "已恢复"],
});
