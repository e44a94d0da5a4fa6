import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { usePages } from "@/api/queries";
import { defineLabels } from "@/shared/i18n/defineLabels";
import { versionName } from "@/shared/i18n/text";
import { useCauseLabels } from "@/shared/instances/CauseIcon";
import { links } from "@/shared/links";
import { StateTag, TONES, type State } from "@/shared/states";
import { shortTime } from "@/shared/times";
import { QueryTable } from "@/shared/ui/tables";
import { fieldsOf, type Overview } from "../tasks";
import { useText } from "../text";
import { useTaskNames } from "./Values";

type Event = Schema<"EventView">;

const useEventLabels = defineLabels({
  kill: ["Kill", "终止"],
  delete: ["Delete", "删除"],
  unfreeze: ["Release", "解冻实例"],
  held: ["Held for an operator", "暂缓运行，等待人工处理"],
  dataset: ["Wrote a dataset", "写入数据集"],
  resumed: ["By resuming the operation", "通过恢复运行该操作"],
  late: ["Forecast to be late", "预计将会延迟"],
  deadline: ["Missed its deadline", "超过截止时间"],
  suspended: ["Suspended by a failure", "因任务失败而挂起"],
  terminated: ["Ended by a failure", "因任务失败而终止"],
  killed: ["Killed", "被终止"],
  missed: ["Its slot was missed", "错过计划时间"],
  withdrawn: ["Taken offline, or rescheduled", "工作流已下线或调度已变更"],
  nothing_selected: ["An offset selects nothing", "依赖偏移未选中任何实例"],
});

export function Events({ overview }: { overview: Overview }) {
  const text = useText();
  const taskNames = useTaskNames();
  const names: Record<string, string> = { ...useCauseLabels(), ...useEventLabels() };
  const events = usePages("/events", { ...fieldsOf(overview), workflow: `${overview.space}/${overview.workflow}` });

  function details(event: Event): string {
    const { version, tasks, halt, dataset, resumed } = event.detail as { [name: string]: string } & {
      tasks?: string[];
    };
    return [
      version && versionName(Number(version)),
      tasks && taskNames(tasks),
      halt && names[halt],
      dataset,
      resumed && names.resumed,
    ]
      .filter(Boolean)
      .join(" · ");
  }

  return (
    <div className="scrolling" tabIndex={0}>
      <QueryTable
        query={events}
        empty={events.hasNextPage ? undefined : text.noEvents}
        columns={[
          { title: text.time, render: (_, event) => shortTime(event.time) },
          { title: text.user, render: (_, { user }) => user ?? <span className="muted">{text.scheduler}</span> },
          {
            title: text.event,
            render: (_, { kind }) => (kind in TONES ? <StateTag state={kind as State} /> : (names[kind] ?? kind)),
          },
          {
            title: text.details,
            render: (_, event) => (
              <span className="toolbar">
                {event.operation != null && (
                  <Link to={links.operation(event.operation)}>{text.operation(event.operation)}</Link>
                )}
                <span className="muted">{details(event)}</span>
              </span>
            ),
          },
        ]}
      />
    </div>
  );
}
