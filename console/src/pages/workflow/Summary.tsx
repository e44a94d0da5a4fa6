import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { minuteTime, shortTime } from "@/shared/times";
import { Panel } from "@/shared/ui/Page";
import { PropertyList, type Property } from "@/shared/ui/PropertyList";

const useText = defineText({
  schedule: ["Schedule", "调度"],
  noSchedule: ["No schedule", "无定时调度"],
  next: ["Next slot", "下次触发"],
  ended: ["None: its schedule has no more", "无：调度已没有后续周期"],
  online: ["Online", "上线版本"],
  published: ["Published", "发布版本"],
  dependsOn: ["Depends on", "上游依赖"],
});

const UPSTREAMS_SHOWN = 6;

export function Summary({ detail: { workflow: it, deadline } }: { detail: Schema<"WorkflowDetail"> }) {
  const text = useText();
  const { depends_on: needed = [] } = it;
  const stamp = (version?: number | null, user?: string | null, time?: string | null) =>
    version && `v${version} · ${user} · ${minuteTime(time)}`;
  const upstreams = (
    <span className="toolbar">
      {needed.slice(0, UPSTREAMS_SHOWN).map((reference) => {
        const [name = "", space = it.space] = reference.split("/").reverse();
        return (
          <Link key={reference} to={links.workflow(space, name)}>
            {reference}
          </Link>
        );
      })}
      {needed.length > UPSTREAMS_SHOWN && (
        <Link to={links.graph(it.space, it.name)}>+{needed.length - UPSTREAMS_SHOWN}</Link>
      )}
    </span>
  );
  const items: Property[] = [
    [text.schedule, `${it.schedule ?? text.noSchedule} · ${it.timezone}`],
    [text.next, shortTime(it.next_slot) || (it.version && it.timer && text.ended)],
    [text.deadline, deadline],
    [text.owner, it.owner],
    [text.online, stamp(it.version, it.online_by, it.online_at)],
    [text.published, stamp(it.latest_version, it.published_by, it.published_at)],
    [text.dependsOn, needed.length > 0 && upstreams],
  ];
  return (
    <Panel>
      {it.description && <p className="lines description">{it.description}</p>}
      <PropertyList items={items} />
    </Panel>
  );
}
