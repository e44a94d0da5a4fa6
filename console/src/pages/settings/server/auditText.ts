/** Describes the entries of the audit log. */

import type { Schema } from "@/api/client";
import { defineLabels } from "@/shared/i18n/defineLabels";
import { useGrantLabels, useRoleLabels } from "../roles";

/** The entry kinds of each topic in the filter. */
export const TOPICS = {
  signing: ["sign_in", "sign_in_failed", "sign_out", "make_link", "end_sessions"],
  users: ["add_user", "change_user", "remove_user", "set_password", "set_password_failed"],
  rights: ["set_role", "set_grant", "create_token", "revoke_token"],
  spaces: ["create_space", "change_space", "edit_settings", "set_space", "set_secret", "remove_secret"],
  files: [
    "apply",
    "save_draft",
    "move_draft",
    "copy_draft",
    "remove_draft",
    "commit_draft",
    "revert_draft",
    "reschedule",
    "import",
    "pull",
  ],
  workflows: ["publish", "rename", "online", "offline", "cut", "freeze", "unfreeze", "timer_on", "timer_off"],
  streams: [
    "stream_publish",
    "stream_rename",
    "stream_online",
    "stream_offline",
    "stream_start",
    "stream_stop",
    "stream_restart",
    "stream_upgrade",
  ],
  work: ["submit", "pause", "resume", "kill", "stop", "delete"],
  tests: ["sql", "sql_refused", "test_connections", "test_alerts"],
  servers: ["purge", "stop_server", "forget_server", "forget_worker"],
};

/** `{name}` is a detail of the entry. A part in brackets is left out unless the entry has all of its details. */
const useSentences = defineLabels({
  sign_in: ["Signed in with a {with}[ from {from}]", "通过{with}登录[，来自 {from}]"],
  sign_in_failed: ["Failed to sign in[ from {from}]", "登录失败[，来自 {from}]"],
  sign_out: ["Signed out", "退出登录"],
  make_link: ["Made a sign-in link for {user}", "为 {user} 生成登录链接"],
  end_sessions: ["Signed {user} out everywhere", "强制 {user} 退出登录"],
  add_user: ["Added the user {user}[, as an administrator{is_admin}]", "添加用户 {user}[，并设为系统管理员{is_admin}]"],
  change_user: [
    "Changed the user {user}[: now an administrator{is_admin}][: no longer an administrator{!is_admin}][: disabled{disabled}][: enabled{!disabled}]",
    "修改用户 {user}[：设为系统管理员{is_admin}][：取消系统管理员{!is_admin}][：停用{disabled}][：启用{!disabled}]",
  ],
  remove_user: ["Removed the user {user}", "删除用户 {user}"],
  set_password: ["Set the password of {user}", "设置 {user} 的密码"],
  set_password_failed: ["Gave a wrong password when changing their own", "修改密码时输错了当前密码"],
  set_role: [
    "[Gave {user} the role {role}][Removed {user} from the space{!role}]",
    "[将 {user} 的角色设为{role}][将 {user} 移出空间{!role}]",
  ],
  set_grant: [
    "[Made {user} {level} of the {kind} {name}][Took the grant on the {kind} {name} from {user}{!level}]",
    "[将 {user} 设为{kind} {name} 的{level}][收回 {user} 对{kind} {name} 的授权{!level}]",
  ],
  create_token: [
    "Made the token {name}[, which starts {trigger}][, for the queues {queues}]",
    "生成令牌 {name}[，用于触发 {trigger}][，用于队列 {queues}]",
  ],
  revoke_token: ["Revoked the token {name}", "吊销令牌 {name}"],
  create_space: ["Created the space", "创建作业空间"],
  change_space: ["Changed the space's settings: {keys}", "修改空间配置：{keys}"],
  edit_settings: ["{change} the {setting} {name} in dawnline.yaml", "在 dawnline.yaml 中{change}{setting} {name}"],
  set_space: [
    "Changed the limits[; priority {priority}][; tasks {tasks}][; instances {instances}][; reset {reset}]",
    "调整并发设置[；优先级 {priority}][；任务并发数 {tasks}][；实例并发数 {instances}][；恢复 {reset}]",
  ],
  set_secret: ["Set the secret {name}", "设置密钥 {name}"],
  remove_secret: ["Removed the secret {name}", "移除密钥 {name}"],
  apply: [
    "Applied the project; files changed: {files}[, by force{force}]",
    "提交项目，{files} 个文件有变更[（强制覆盖）{force}]",
  ],
  save_draft: ["Saved the draft of {path}", "保存草稿 {path}"],
  remove_draft: ["Removed the draft of {path}", "删除草稿 {path}"],
  move_draft: ["Moved {path} to {to}", "将 {path} 移动到 {to}"],
  copy_draft: ["Copied {path} to {to}", "将 {path} 复制为 {to}"],
  commit_draft: ["Committed revision {revision} of {path}", "提交 {path} 的修订 {revision}"],
  revert_draft: ["Reverted {path} to revision {revision}", "将 {path} 还原到修订 {revision}"],
  reschedule: ["Changed the schedule of {workflow}: {keys}", "修改 {workflow} 的调度配置：{keys}"],
  import: ["Imported drafts from Excel: {workflows}", "从 Excel 导入草稿：{workflows}"],
  pull: ["Pulled edits to the project; files: {files}", "将 {files} 个文件的在线修改同步回项目"],
  publish: ["Published version {version}", "发布版本 {version}"],
  rename: ["Renamed it from {was}", "重命名，原名 {was}"],
  online: ["Put version {version} online", "上线版本 {version}"],
  offline: ["Took it offline", "下线"],
  cut: ["Cut its dependency on {upstream}", "切断对 {upstream} 的依赖"],
  freeze: ["Froze it[, only the tasks {tasks}]", "冻结[任务 {tasks}]"],
  timer_on: ["Switched its timer on", "开启定时"],
  timer_off: ["Switched its timer off", "关闭定时"],
  unfreeze: ["Unfroze it[, only the tasks {tasks}][ for {bizdate}]", "解冻[任务 {tasks}][ {bizdate} 的实例]"],
  submit: ["Started a {kind}[: {name}]", "发起{kind}[：{name}]"],
  pause: ["Paused a {kind}[: {name}]", "暂停{kind}[：{name}]"],
  resume: ["Resumed a {kind}[: {name}]", "恢复{kind}[：{name}]"],
  kill: [
    "Killed[ a {kind}][: {name}][ the instance of {bizdate}][, only the tasks {tasks}]",
    "终止[{kind}][：{name}][ {bizdate} 的实例][中的任务 {tasks}]",
  ],
  stop: ["Stopped a catch-up", "停止历史补跑"],
  delete: ["Deleted an instance[ of {bizdate}]", "删除实例[ {bizdate}]"],
  stream_publish: ["Published version {version} of the stream {stream}", "发布实时作业 {stream} 的版本 {version}"],
  stream_rename: ["Renamed the stream {was} to {stream}", "将实时作业 {was} 重命名为 {stream}"],
  stream_online: ["Put version {version} of the stream {stream} online", "上线实时作业 {stream} 的版本 {version}"],
  stream_offline: [
    "Took the stream {stream} offline[ and deleted its instances{deleted}]",
    "下线实时作业 {stream}[并删除其实例{deleted}]",
  ],
  stream_start: [
    "Started the stream {stream}[, dropping its state{drop_state}]",
    "启动实时作业 {stream}[，丢弃状态{drop_state}]",
  ],
  stream_stop_savepoint: [
    "Asked to stop the stream {stream} with a savepoint",
    "请求停止实时作业 {stream}，并生成保存点",
  ],
  stream_stop_cancel: ["Cancelled the stream {stream}, without a savepoint", "取消实时作业 {stream}，不生成保存点"],
  stream_stop_forget: [
    "Gave up the job of the stream {stream}, which may still be running",
    "放弃实时作业 {stream} 的当前实例，它可能仍在运行",
  ],
  stream_restart: [
    "Restarted the stream {stream}[, dropping its state{drop_state}]",
    "重启实时作业 {stream}[，丢弃状态{drop_state}]",
  ],
  stream_upgrade: [
    "Upgraded the stream {stream} to version {version}[, dropping its state{drop_state}]",
    "将实时作业 {stream} 升级到版本 {version}[，丢弃状态{drop_state}]",
  ],
  sql: ["Queried {connection}: {sql}", "查询 {connection}：{sql}"],
  sql_refused: ["Was refused a query of {connection}: {sql} ({reason})", "查询 {connection} 被拒绝：{sql}（{reason}）"],
  test_connections: [
    "[Tested the connections {names}. ][Was refused a test of {refused}.]",
    "[测试数据连接 {names}。][测试 {refused} 被拒绝。]",
  ],
  test_alerts: ["Sent a test alert[ to {channels}]", "发送测试告警[到 {channels}]"],
  purge: ["Purged old logs and history", "清理过期的日志和历史"],
  stop_server: ["Stopped the server", "停止服务器"],
  forget_worker: ["Forgot the worker {name}", "移除执行节点 {name} 的记录"],
  forget_server: ["Forgot the server {id}", "移除服务器 {id} 的记录"],
});

const useTerms = defineLabels({
  password: ["password", "密码"],
  link: ["link", "登录链接"],
  added: ["Added", "添加"],
  changed: ["Changed", "修改"],
  removed: ["Removed", "移除"],
  connection: ["connection", "数据连接"],
  parameter: ["parameter", "参数"],
  alert: ["alert rule for", "告警规则"],
  timezone: ["time zone to", "时区为"],
  unlimited: ["unlimited", "不限"],
  run: ["run", "手动运行"],
  backfill: ["backfill", "补数据"],
  repair: ["repair", "修复"],
  rerun: ["rerun", "重跑"],
  resume: ["resumption", "恢复运行"],
  "mark-success": ["marking of success", "置为成功"],
  catchup: ["catch-up", "历史补跑"],
  trigger: ["triggered run", "外部触发"],
});

/** Details whose values are API terms, and are translated. All other details are user text. */
const TRANSLATED_DETAILS = ["with", "change", "setting", "kind", "role", "level"];

export function useAuditText(): (entry: Schema<"AuditEntry">) => string {
  const sentences: Record<string, string> = useSentences();
  const terms = useTerms();
  const roles = useRoleLabels();
  const grants = useGrantLabels();
  return ({ kind, detail, bizdate }) => {
    const sentence = sentences[kind === "stream_stop" ? `${kind}_${String(detail.how)}` : kind];
    if (!sentence) return [kind, ...Object.entries(detail).map(([key, value]) => `${key}: ${value}`)].join(" · ");
    const details: Record<string, unknown> = { ...detail, ...(bizdate && { bizdate }) };
    const labels: Record<string, string> = kind === "set_role" ? roles : kind === "set_grant" ? grants : terms;

    /** Returns a detail's text, or undefined if it is absent. A boolean is only a condition, and `!name` negates it. */
    function shown(key: string): string | undefined {
      const value = details[key.replace("!", "")];
      if (key.startsWith("!")) return value === false || value === null ? "" : undefined;
      if (typeof value === "boolean") return value ? "" : undefined;
      const text = [value ?? []].flat().join(", ");
      const word = TRANSLATED_DETAILS.includes(key) || text === "unlimited" ? labels[text] : undefined;
      return (kind.startsWith("set_") ? word?.toLowerCase() : word) ?? (text || undefined);
    }

    const isWhole = (part: string) =>
      [...part.matchAll(/\{(!?\w+)\}/g)].every(([, key]) => shown(key ?? "") !== undefined);
    return sentence
      .replace(/\[(.*?)\]/g, (_, part: string) => (isWhole(part) ? part : ""))
      .replace(/\{(!?\w+)\}/g, (_, key: string) => shown(key) ?? "");
  };
}
