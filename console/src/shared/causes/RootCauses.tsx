/** Root causes, each with a link to its log and a button that fixes it. */

import { FileTextOutlined } from "@ant-design/icons";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { defineLabels } from "../i18n/defineLabels";
import { defineText } from "../i18n/text";
import { links } from "../links";
import type { Tone } from "../states";
import { FixButton } from "./FixButton";
import "./causes.css";

type Cause = Schema<"RootCause">;
type Kind = Cause["kind"];

const useKindLabels = defineLabels({
  failed: ["Failed", "失败"],
  suspended: ["Suspended", "已挂起"],
  cancelled: ["Cancelled", "已取消"],
  frozen: ["Frozen", "已冻结"],
  held: ["Held", "暂缓运行"],
  offline: ["Offline", "已下线"],
  missing: ["Never ran", "从未运行"],
  not_run: ["Not run", "未运行"],
  incomplete: ["Incomplete", "部分运行"],
  early: ["Ran early", "提前运行"],
  other_period: ["Other period", "区间不同"],
  nothing_selected: ["Not triggered", "未触发"],
  calendar: ["Calendar", "日历缺失"],
  datasets: ["Datasets", "等待数据"],
  stale: ["Stale", "数据过期"],
  no_server: ["No server", "服务未运行"],
  disk_full: ["Disk full", "磁盘已满"],
  too_deep: ["Too deep", "链路过长"],
  not_due: ["Not due", "未到时间"],
  awaiting: ["Waiting", "等待中"],
  paused: ["Paused", "已暂停"],
  planned: ["Planned", "待运行"],
  limit: ["At a limit", "并发已满"],
  no_worker: ["No worker", "等待资源"],
  unclaimed: ["Offered", "等待领取"],
  retrying: ["Retrying", "等待重试"],
  running: ["Running", "运行中"],
  hidden: ["Waiting", "等待中"],
});

const useText = defineText({
  operation: ["Progress", "查看进度"],
  workers: ["Workers", "执行节点"],
});

const TONES: Partial<Record<Kind, Tone>> = {
  failed: "bad",
  suspended: "bad",
  disk_full: "bad",
  no_server: "bad",
  frozen: "cold",
  held: "cold",
  running: "busy",
  limit: "busy",
  unclaimed: "busy",
  not_due: "idle",
  awaiting: "idle",
  planned: "idle",
  datasets: "idle",
};
const KINDS_WITH_LOG: Kind[] = ["failed", "suspended", "retrying", "running", "awaiting"];
/** Only a command on the server's or the worker's machine can fix these causes. */
const KINDS_FIXED_IN_TERMINAL: Kind[] = ["no_server", "disk_full"];

export function toneOf(cause: Cause): Tone {
  return TONES[cause.kind] ?? "warn";
}

export function CauseTag({ cause }: { cause: Cause }) {
  return <span className={`tag ${toneOf(cause)}`}>{useKindLabels()[cause.kind]}</span>;
}

/** The links to details, and the button that fixes the cause. */
export function CauseActions({ cause }: { cause: Cause }) {
  const text = useText();
  return (
    <div className="cause-actions row">
      {(KINDS_FIXED_IN_TERMINAL.includes(cause.kind) || cause.is_queue_unserved) && <code>{cause.fix}</code>}
      {cause.queue && <Link to="/settings/workers">{text.workers}</Link>}
      {cause.operation != null && <Link to={links.operation(cause.operation)}>{text.operation}</Link>}
      {cause.id != null && cause.task && KINDS_WITH_LOG.includes(cause.kind) && (
        <Link to={links.instance(cause, cause.task)}>
          <FileTextOutlined aria-hidden /> {text.log}
        </Link>
      )}
      <FixButton cause={cause} />
    </div>
  );
}

/** Links to the instance, or to its workflow if the instance never ran. */
export function CauseLink({ cause }: { cause: Cause }) {
  const to = cause.id == null ? links.workflow(cause.space, cause.workflow) : links.instance(cause);
  return (
    <Link className="cause-message" to={to}>
      {cause.message}
    </Link>
  );
}

export function RootCauses({ causes }: { causes: Cause[] }) {
  return (
    <ul className="causes plain-list">
      {causes.map((cause) => (
        <li key={cause.message + cause.fix}>
          <CauseTag cause={cause} />
          <CauseLink cause={cause} />
          <CauseActions cause={cause} />
        </li>
      ))}
    </ul>
  );
}
