import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { usePages } from "@/api/queries";
import { defineLabels } from "@/shared/i18n/defineLabels";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { instanceLabel, shortTime } from "@/shared/times";
import { QueryTable } from "@/shared/ui/tables";
import type { TabProps } from "./tabProps";

interface Detail {
  version?: number;
  tasks?: string[];
  was?: string;
  upstream?: string;
  adhoc?: number;
  /** Whether the event is about one instance. */
  isOfInstance: boolean;
}

const TASKS_NAMED = 8;

function listed(tasks: string[], comma: string): string {
  return tasks.slice(0, TASKS_NAMED).join(comma) + (tasks.length > TASKS_NAMED ? ` … (${tasks.length})` : "");
}

/** A sentence in which `{}` stands for the target: some tasks, the instance or the workflow. */
function actionText(english: string, chinese: string) {
  return ({ tasks, isOfInstance }: Detail): [string, string] => {
    const target: [string, string] = tasks
      ? [`${tasks.length === 1 ? "task" : "tasks"} ${listed(tasks, ", ")}`, `任务「${listed(tasks, "、")}」`]
      : isOfInstance
        ? ["the instance", "实例"]
        : ["the workflow", "工作流"];
    return [english.replace("{}", () => target[0]), chinese.replace("{}", () => target[1])];
  };
}

const useSentences = defineLabels({
  publish: (it: Detail) => [`Published version ${it.version}`, `发布了版本 ${it.version}`],
  online: (it: Detail) => [`Put version ${it.version} online`, `上线了版本 ${it.version}`],
  offline: ["Took the workflow offline", "下线了工作流"],
  rename: (it: Detail) => [`Renamed it from ${it.was}`, `重命名了工作流，原名 ${it.was}`],
  cut: (it: Detail) => [
    `Forced ${it.upstream} offline, which is not waited for until it is online again`,
    `强制下线了上游 ${it.upstream}，重新上线前不再等待它`,
  ],
  timer_on: ["Switched the timer on", "开启了定时"],
  timer_off: ["Switched the timer off", "关闭了定时"],
  held: ["Held slots from this one on, for an operator", "自该周期起的若干周期已暂缓运行，等待人工处理"],
  freeze: actionText("Froze {}", "冻结了{}"),
  unfreeze: actionText("Unfroze {}", "解冻了{}"),
  run: actionText("Ran {} by hand", "手动运行了{}"),
  backfill: actionText("Backfilled {}", "对{}执行了补数据"),
  catchup: actionText("Caught up on {}", "历史补跑了{}"),
  repair: actionText("Repaired {}", "修复了{}"),
  rerun: actionText("Reran {}", "重跑了{}"),
  resume: actionText("Resumed {}", "恢复运行了{}"),
  "mark-success": actionText("Marked {} as a success", "将{}置为成功"),
  kill: actionText("Killed {}", "终止了{}"),
  delete: actionText("Deleted {}", "删除了{}"),
});

/** Events that concern a whole operation. */
const useOperationLabels = defineLabels({
  pause: ["Paused the operation", "暂停了该操作"],
  resume: ["Resumed the operation", "恢复运行了该操作"],
  kill: ["Killed the operation", "终止了该操作"],
  stop: ["Stopped the catch-up", "停止了历史补跑"],
});

const useText = defineText({
  resumed: [", by resuming the operation", "（通过恢复运行该操作）"],
  who: ["Who", "操作人"],
  what: ["What", "操作内容"],
  operation: ["Operation", "操作编号"],
  scheduler: ["The scheduler", "调度器"],
});

type Event = Schema<"EventView">;

export function LogTab({ workflow, detail: { workflow: view, grain } }: TabProps) {
  const [text, sentences] = [useText(), useSentences()];
  const operationLabels: Record<string, string> = useOperationLabels();
  const query = usePages("/events", { workflow, limit: 50 });

  function describe({ kind, detail, slot }: Event): string {
    if (detail.operation_kind) return operationLabels[kind] ?? kind;
    const sentence = sentences[kind as keyof typeof sentences] ?? kind;
    const said = typeof sentence === "string" ? sentence : sentence({ ...detail, isOfInstance: slot != null });
    return detail.resumed ? said + text.resumed : said;
  }

  function instance({ slot, bizdate, detail }: Event) {
    if (!slot || !bizdate) return null;
    const id = detail.adhoc as Detail["adhoc"];
    return (
      <>
        <Link to={links.instance({ id, space: view.space, workflow: view.name, slot })}>
          {instanceLabel({ grain, bizdate, slot })}
        </Link>{" "}
        {id && <span className="tag idle">{text.adhoc}</span>}
      </>
    );
  }

  return (
    <QueryTable
      query={query}
      columns={[
        { title: text.time, width: 180, render: (_, it) => shortTime(it.time) },
        { title: text.who, width: 150, render: (_, it) => it.user ?? <span className="muted">{text.scheduler}</span> },
        { title: text.what, className: "lines", render: (_, it) => describe(it) },
        { title: text.instance, width: 220, render: (_, it) => instance(it) },
        {
          title: text.operation,
          width: 110,
          render: (_, { operation }) => operation && <Link to={links.operation(operation)}>#{operation}</Link>,
        },
      ]}
    />
  );
}
