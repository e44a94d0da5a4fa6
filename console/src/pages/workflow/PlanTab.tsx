import { Select } from "antd";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { hasRole } from "@/shared/session";
import { StateTag } from "@/shared/states";
import { duration, elapsed, shortTime } from "@/shared/times";
import { LinkButton } from "@/shared/ui/buttons";
import { QueryResult } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";
import { useUrlParams } from "@/shared/useUrlParams";
import type { TabProps } from "./tabProps";

const useText = defineText({
  slots: ["Coming and past slots", "未来与历史的调度实例"],
  count: ["How many slots", "周期数量"],
  each: (count: number) => [`${count} each way`, `前后各 ${count} 个`],
  operations: ["Backfills and runs", "补数据与手动运行"],
  by: ["By", "操作人"],
  done: ["Succeeded", "成功数"],
  notRun: ["Has not run", "未运行"],
  willNot: ["The timer will not run it", "不会被定时触发"],
  noSlots: ["Its schedule has no slots between its start and its end.", "在起止日期之间没有调度周期。"],
  noOperations: ["Nobody has backfilled it or run it by hand.", "还没有补数据或手动运行的记录。"],
  catchup: ["Catch-up", "历史补跑"],
});

const COUNTS = [5, 10, 30, 100];

type Entry = Schema<"SchedulePlan">["past"][number] & { isComing: boolean };

export function PlanTab(props: TabProps) {
  const [text, [urlParams, change]] = [useText(), useUrlParams()];
  const count = COUNTS.find((each) => `${each}` === urlParams.get("count")) ?? 5;
  const query = useGet("/schedule", { workflow: props.workflow, count }, { keep: true });
  return (
    <QueryResult query={query}>
      {({ past, coming, operations }) => (
        <div className="halves">
          <section>
            <div className="panel-head">
              <h2>{text.slots}</h2>
              <Select
                className="end"
                size="small"
                aria-label={text.count}
                value={count}
                onChange={(count) => change({ count })}
                options={COUNTS.map((value) => ({ value, label: text.each(value) }))}
                popupMatchSelectWidth={false}
              />
            </div>
            <Slots
              {...props}
              entries={[...past, ...coming].map((it, place) => ({ ...it, isComing: place >= past.length })).reverse()}
            />
          </section>
          <section>
            <div className="panel-head">
              <h2>{text.operations}</h2>
            </div>
            <Operations operations={operations} zone={props.detail.workflow.timezone ?? "UTC"} />
          </section>
        </div>
      )}
    </QueryResult>
  );
}

function Slots({ entries, workflow, detail, onBackfill }: TabProps & { entries: Entry[] }) {
  const text = useText();
  const mayAct = hasRole(detail.workflow.role, "operator") && !!detail.workflow.version;

  function state({ instance, isComing, bizdate }: Entry) {
    if (instance) return <StateTag state={instance.state} stale={instance.stale} />;
    return (
      <>
        <span className="muted">{isComing ? text.willNot : text.notRun}</span>
        {mayAct && !isComing && (
          <LinkButton onClick={() => onBackfill({ workflows: [workflow], from: bizdate, to: bizdate })}>
            {text.backfill}
          </LinkButton>
        )}
      </>
    );
  }

  return (
    <DataTable<Entry>
      pagination={false}
      rowKey="slot"
      dataSource={entries}
      empty={text.noSlots}
      rowClassName={(it) => (it.isComing ? "coming" : "past")}
      columns={[
        {
          title: text.slot,
          render: (_, it) => <Link to={links.instance(it.instance ?? it)}>{shortTime(it.slot)}</Link>,
        },
        { title: text.bizdate, dataIndex: "bizdate" },
        { title: text.state, render: (_, it) => state(it) },
        { title: text.started, render: (_, it) => shortTime(it.instance?.started) },
        { title: text.duration, render: (_, { instance: it }) => duration(elapsed(it?.started, it?.ended)) },
      ]}
    />
  );
}

function Operations({ operations, zone }: { operations: Schema<"OperationView">[]; zone: string }) {
  const text = useText();
  const kinds = { ...text, catchup: text.catchup, "mark-success": text.markSuccess };

  return (
    <DataTable<Schema<"OperationView">>
      pagination={false}
      rowKey="id"
      dataSource={operations}
      empty={text.noOperations}
      columns={[
        { title: text.name, className: "lines", render: (_, it) => <Link to={links.operation(it.id)}>{it.name}</Link> },
        { title: text.type, className: "nowrap", render: (_, it) => kinds[it.kind] },
        {
          title: text.state,
          render: (_, { state }) =>
            state === "scheduled" ? <span className="tag idle">{text.scheduled}</span> : <StateTag state={state} />,
        },
        {
          title: text.done,
          className: "nowrap",
          render: (_, { counts }) =>
            `${counts.success ?? 0} / ${Object.values(counts).reduce((sum, each) => sum + each, 0)}`,
        },
        { title: text.by, dataIndex: "user" },
        {
          title: text.started,
          className: "nowrap",
          // The API gives an operation's times in UTC. Convert them to the workflow's zone, like the other times here.
          render: (_, it) => new Date(it.start_at ?? it.created).toLocaleString("sv", { timeZone: zone }),
        },
      ]}
    />
  );
}
