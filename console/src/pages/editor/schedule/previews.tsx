/** Previews of a schedule's slots and of a dependency's upstream instances, computed by the server. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { post, type Schema } from "@/api/client";
import { counted, defineText } from "@/shared/i18n/text";
import { compactTime } from "@/shared/times";
import type { YamlMap } from "../document";
import { useScope } from "../forms/scope";
import { useProject } from "../project";

const TIMING = ["schedule", "timezone", "start", "end", "lag", "calendar", "label", "catchup", "missed", "timer"];

const useText = defineText({
  title: ["Slots", "计划预览"],
  label: ["Label", "批次标签"],
  byShell: ["set by a shell command at run time", "运行时由 Shell 生成"],
  none: ["It has no slots.", "没有任何计划时间。"],
  untriggered: (slot: string) => [
    `The slot ${slot} would not be triggered: the offset selects no slot of that workflow`,
    `计划时间为 ${slot} 的实例不会被触发：该偏移没有选中上游的任何周期`,
  ],
  needless: (slot: string) => [
    `The slot ${slot} waits for nothing: the selected slots are outside that workflow's dates`,
    `计划时间为 ${slot} 的实例无需等待：所选周期不在上游的生效日期内`,
  ],
  needs: (slot: string, count: number) => [
    `The slot ${slot} waits for ${counted(count, "instance")}`,
    `计划时间为 ${slot} 的实例等待 ${count} 个上游实例`,
  ],
});

function timingOf(document: YamlMap): YamlMap {
  return Object.fromEntries(Object.entries(document).filter(([key]) => TIMING.includes(key)));
}

export function useSchedulePreview(document: YamlMap) {
  const request = { space: useProject().space, values: timingOf(document) };
  return useQuery({
    queryKey: ["/previews/schedule", request],
    queryFn: () => post("/previews/schedule", request),
    placeholderData: keepPreviousData,
  });
}

export function SlotsPreview({ preview }: { preview?: Schema<"SchedulePreview"> }) {
  const text = useText();
  if (!preview || preview.problems.length) return null;
  const { past = [], coming = [] } = preview;
  if (!past.length && !coming.length) return <span className="muted">{text.none}</span>;
  return (
    <table className="editor-slots" aria-label={text.title}>
      <thead>
        <tr>
          <th>{text.slot}</th>
          <th>{text.bizdate}</th>
          <th>{text.label}</th>
        </tr>
      </thead>
      <tbody>
        {[...past, ...coming].map((each, index) => (
          <tr key={each.slot} className={index < past.length ? "muted" : index === past.length ? "next" : ""}>
            <td>{compactTime(each.slot)}</td>
            <td title={`${compactTime(each.start)} – ${compactTime(each.end)}`}>{each.bizdate}</td>
            <td>{each.label ?? text.byShell}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function DependencyPreview(dependency: { workflow: string; offset?: string }) {
  const text = useText();
  const request = { space: useProject().space, values: timingOf(useScope().document), dependency };
  const { data } = useQuery({
    queryKey: ["/previews/dependency", request],
    queryFn: () => post("/previews/dependency", request),
  });
  // An invalid dependency is already listed among the draft's problems.
  if (!data?.slot) return null;
  const slot = compactTime(data.slot.slot);
  if (!data.is_triggered) return <span className="editor-error">{text.untriggered(slot)}</span>;
  const gap = data.count > data.needs.length ? data.needs.length / 2 : -1;
  return (
    <div className="editor-needs">
      <span className="muted">{data.count ? text.needs(slot, data.count) : text.needless(slot)}</span>
      {data.needs.map((each, index) => (
        <span key={each.slot} className="tag idle" title={each.bizdate}>
          {index === gap && "… "}
          {compactTime(each.slot)}
        </span>
      ))}
    </div>
  );
}
