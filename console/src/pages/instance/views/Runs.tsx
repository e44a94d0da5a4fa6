import { Collapse } from "antd";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { versionName } from "@/shared/i18n/text";
import { CauseIcon } from "@/shared/instances/CauseIcon";
import { links } from "@/shared/links";
import { StateTag } from "@/shared/states";
import { duration, shortTime } from "@/shared/times";
import { PropertyList } from "@/shared/ui/PropertyList";
import { EmptyState } from "@/shared/ui/QueryResult";
import { Attempts } from "../Attempts";
import { secondsOf, type ViewProps } from "../tasks";
import { useText } from "../text";

export function RunTrigger({ run }: { run: Schema<"RunView"> }) {
  const cause = <CauseIcon named cause={run.kind ?? run.origin ?? (run.operation == null ? "timer" : "run")} />;
  return (
    <>
      {run.kind && run.operation != null ? <Link to={links.operation(run.operation)}>{cause}</Link> : cause}{" "}
      <span className="muted">{run.user}</span>
    </>
  );
}

export function Runs({ overview: { instance }, tasks, onSelect }: ViewProps) {
  const text = useText();
  if (!instance?.runs?.length) return <EmptyState>{text.nothingRan}</EmptyState>;
  const items = instance.runs.map((run) => ({
    key: run.number,
    label: (
      <span className="toolbar">
        <strong>{text.runNumber(run.number)}</strong>
        <StateTag state={run.state ?? instance.state} />
        <span className="muted end">{shortTime(run.started)}</span>
      </span>
    ),
    children: (
      <div className="stack">
        <PropertyList
          items={[
            [text.openedBy, <RunTrigger run={run} />],
            [text.version, versionName(run.version)],
            [text.ended, shortTime(run.ended)],
            [text.duration, duration(secondsOf(run))],
            [
              text.parameters,
              Object.entries(run.params)
                .map((pair) => pair.join("="))
                .join(", "),
            ],
          ]}
        />
        <Attempts tasks={tasks} run={run.number} onSelect={onSelect} />
      </div>
    ),
  }));
  return (
    <div className="scrolling">
      <Collapse size="small" items={items.reverse()} defaultActiveKey={instance.run} />
    </div>
  );
}
