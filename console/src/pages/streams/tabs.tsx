import { Button } from "antd";
import { useState } from "react";
import { post, type Schema } from "@/api/client";
import { useGet, usePages } from "@/api/queries";
import { hasRole } from "@/shared/session";
import { StateTag, useStateLabels } from "@/shared/states";
import { duration, shortTime } from "@/shared/times";
import { Code } from "@/shared/ui/Code";
import { QueryDiff } from "@/shared/ui/Diff";
import { PropertyList } from "@/shared/ui/PropertyList";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { QueryTable } from "@/shared/ui/tables";
import { useAction } from "@/shared/useAction";
import { POLLING, streamFields, VersionStamp } from "./parts";
import { useEventLabels, useText } from "./text";

interface TabProps {
  stream: Schema<"StreamView">;
}

export function InstancesTab({ stream }: TabProps) {
  const [text, query] = [useText(), usePages("/stream/instances", streamFields(stream), POLLING)];
  const code = (value: string | null) => value && <code>{value}</code>;
  const details = (it: Schema<"StreamInstance">) => (
    <div className="stack">
      <PropertyList
        items={[
          [text.job, code(it.job)],
          [text.started, shortTime(it.started)],
          [text.ended, shortTime(it.ended)],
          [text.restored, code(it.restored_from)],
          [text.savepoint, code(it.savepoint)],
        ]}
      />
      {it.exceptions.length > 0 && <h3>{text.exceptions}</h3>}
      {it.exceptions.map(({ time, reason }) => (
        <div key={time} className="lines">
          <span className="muted">{shortTime(time)}</span> {reason}
        </div>
      ))}
    </div>
  );
  return (
    <QueryTable
      query={query}
      rowKey="number"
      locale={{ emptyText: <EmptyState>{text.never}</EmptyState> }}
      expandable={{ expandedRowRender: details }}
      columns={[
        { title: text.instance, render: (_, it) => `#${it.number}` },
        { title: text.version, render: (_, it) => `v${it.version}` },
        { title: text.state, render: (_, it) => <StateTag state={it.state} /> },
        { title: text.created, className: "nowrap", render: (_, it) => shortTime(it.created) },
        { title: text.user, dataIndex: "requested_by" },
        { title: text.uptime, className: "nowrap", render: (_, it) => duration(it.uptime) },
        { title: text.restarts, dataIndex: "restarts" },
        { title: text.checkpoints, dataIndex: "checkpoints" },
        {
          title: text.reason,
          width: "36%",
          className: "lines",
          render: (_, it) => it.message || it.exceptions[0]?.reason,
        },
      ]}
    />
  );
}

export function VersionsTab({ stream }: TabProps) {
  const [text, { act }] = [useText(), useAction()];
  const [shown, setShown] = useState(stream.latest.number);
  const actions = ({ number }: Schema<"StreamVersion">) => (
    <div className="toolbar">
      {number > 1 && (
        <Button size="small" onClick={() => setShown(number)}>
          {text.changes}
        </Button>
      )}
      {number === stream.online?.number ? (
        <StateTag state="online" />
      ) : (
        hasRole(stream.role, "developer") && (
          <Button
            size="small"
            onClick={() => act(() => post("/stream/online", { ...streamFields(stream), version: number }))}
          >
            {text.online}
          </Button>
        )
      )}
    </div>
  );
  return (
    <div className="stack">
      <QueryTable
        query={useGet("/stream/versions", streamFields(stream))}
        rowKey="number"
        pageSize={10}
        columns={[
          { title: text.published, render: (_, it) => <VersionStamp version={it} of="published" /> },
          { title: text.putOnline, render: (_, it) => <VersionStamp version={it} of="online" /> },
          { title: text.actions, render: (_, it) => actions(it) },
        ]}
      />
      {shown > 1 && <Changes stream={stream} number={shown} />}
    </div>
  );
}

function Changes({ stream, number }: TabProps & { number: number }) {
  const text = useText();
  return (
    <QueryDiff
      label={text.changes}
      query={useGet("/stream/versions/diff", { ...streamFields(stream), old: number - 1, new: number })}
    />
  );
}

export function CodeTab({ stream }: TabProps) {
  const [text, { instance }] = [useText(), stream];
  const version = instance && !instance.ended ? instance.version : undefined;
  return (
    <QueryResult query={useGet("/stream/code", { ...streamFields(stream), version })}>
      {(code) => (
        <div className="stack">
          <h3>
            {text.definition} · v{code.version}
          </h3>
          <Code label={text.definition} text={code.definition} grammar="yaml" maxHeight="40vh" />
          {code.sql && <h3>Flink SQL</h3>}
          {code.sql && <Code label="Flink SQL" text={code.sql} grammar="sql" />}
        </div>
      )}
    </QueryResult>
  );
}

/** A stop event is labelled by its method: savepoint, cancel or forget. */
const eventName = ({ kind, detail }: Schema<"StreamEvent">) =>
  kind === "stop" && detail.how !== "savepoint" ? `stop_${String(detail.how)}` : kind;

export function LogTab({ stream }: TabProps) {
  const [text, query] = [useText(), usePages("/stream/events", streamFields(stream))];
  const names: Record<string, string> = { ...useStateLabels(), ...useEventLabels() };

  function details({ detail: { instance, version, was, savepoint, message } }: Schema<"StreamEvent">) {
    return [instance && `#${instance}`, version && `v${version}`, was, savepoint, message].filter(Boolean).join(" · ");
  }

  return (
    <QueryTable
      query={query}
      rowKey="id"
      columns={[
        { title: text.time, className: "nowrap", render: (_, it) => shortTime(it.time) },
        { title: text.user, dataIndex: "user" },
        { title: text.what, className: "nowrap", render: (_, it) => names[eventName(it)] ?? it.kind },
        { title: text.detail, width: "55%", className: "lines", render: (_, it) => details(it) },
      ]}
    />
  );
}
