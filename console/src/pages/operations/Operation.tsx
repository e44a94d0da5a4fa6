import { Alert, Descriptions } from "antd";
import { Link, useParams } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { RootCauses } from "@/shared/causes/RootCauses";
import { CauseIcon } from "@/shared/instances/CauseIcon";
import { links } from "@/shared/links";
import { StateTag } from "@/shared/states";
import { instanceLabel } from "@/shared/times";
import { Page, Panel } from "@/shared/ui/Page";
import { QueryResult } from "@/shared/ui/QueryResult";
import { Controls } from "./Controls";
import { Items } from "./Items";
import { countInstances, datesOf, ITEM_STATES, LocalTime, OperationState, ProgressBar, WorkflowLinks } from "./parts";
import { useOperationText } from "./text";

type Detail = Schema<"OperationDetail">;

export default function Operation() {
  const text = useOperationText();
  const { id } = useParams();
  const query = useGet("/operations/{operation}", { operation: Number(id) });
  const known = query.data;
  const tags = known && (
    <>
      <OperationState state={known.state} />
      <span className="muted">
        <CauseIcon cause={known.kind} named /> #{known.id}
      </span>
    </>
  );
  return (
    <Page
      title={known?.name ?? `#${id}`}
      breadcrumb={<Link to="/operations">{text.title}</Link>}
      tags={tags}
      actions={known?.may_steer && <Controls operation={known} />}
    >
      <QueryResult query={query}>
        {(operation) => (
          <div className="operation">
            <div className="stack">
              <Progress operation={operation} />
              {Boolean(operation.causes?.length) && (
                <Panel
                  title={text.heldUp}
                  extra={operation.needs_operator && <span className="tag warn">{text.needsOperator}</span>}
                >
                  <RootCauses causes={operation.causes ?? []} />
                </Panel>
              )}
              <Items operation={operation} />
            </div>
            <div className="stack">
              <Running tasks={operation.running ?? []} />
              <Options operation={operation} />
              <Events events={operation.events} />
            </div>
          </div>
        )}
      </QueryResult>
    </Page>
  );
}

function Progress({ operation }: { operation: Detail }) {
  const text = useOperationText();
  const { ended, all } = countInstances(operation);
  return (
    <Panel title={text.progress} extra={<span className="muted">{text.endedOf(ended, all)}</span>}>
      <div className="stack">
        <ProgressBar operation={operation} />
        <div className="toolbar operation-counts">
          {ITEM_STATES.filter((state) => operation.counts[state]).map((state) => (
            <span key={state}>
              <StateTag state={state} /> {operation.counts[state]?.toLocaleString("en")}
            </span>
          ))}
        </div>
        {operation.state === "paused" && <Alert type="warning" showIcon title={text.isPaused} />}
      </div>
    </Panel>
  );
}

function Running({ tasks }: { tasks: Schema<"RunningTask">[] }) {
  const text = useOperationText();
  if (tasks.length === 0) return null;
  return (
    <Panel title={text.runningNow}>
      <ul className="operation-running plain-list">
        {tasks.map((each, place) => (
          <li key={place}>
            <Link to={links.instance(each, each.task)}>
              {each.workflow} · {each.task}
            </Link>
            <span className="muted nowrap">{instanceLabel(each)}</span>
          </li>
        ))}
      </ul>
    </Panel>
  );
}

function Events({ events }: { events: Detail["events"] }) {
  const text = useOperationText();
  if (events.length === 0) return null;
  return (
    <Panel title={text.log}>
      <ul className="operation-running plain-list" aria-label={text.log}>
        {events.map(({ time, user, kind }, place) => (
          <li key={place}>
            <span>{user == null ? text.wentOn : text[`${kind}By`](user)}</span>
            <span className="muted nowrap">
              <LocalTime time={time} />
            </span>
          </li>
        ))}
      </ul>
    </Panel>
  );
}

function Options({ operation }: { operation: Detail }) {
  const text = useOperationText();
  const { terms, start_at, ended } = operation;
  const lines = (texts: (string | false)[]) =>
    texts.some(Boolean) && <span className="lines">{texts.filter(Boolean).join("\n")}</span>;
  const values = (given: Record<string, string>) => lines(Object.entries(given).map((pair) => pair.join(" = ")));
  const rows = [
    [text.range, datesOf(operation)],
    [text.workflows, <WorkflowLinks key="workflows" operation={operation} />],
    [text.user, operation.user],
    [text.created, <LocalTime key="created" time={operation.created} />],
    [text.startAt, start_at && <LocalTime time={start_at} />],
    [text.ended, ended && <LocalTime time={ended} />],
    [text.version, terms.own_version ? text.ownVersion : text.onlineVersion],
    [text.order, text[terms.order ?? "byNeeds"]],
    [text.parallel, terms.parallel === "unlimited" ? text.unlimited : (terms.parallel ?? text.ownLimit)],
    [text.options, lines([terms.ignore_dependencies && text.ignoresNeeds, terms.no_retry && text.noRetry])],
    [text.parameters, values(terms.params)],
    [text.outputs, values(terms.outputs)],
  ];
  const items = rows.flatMap(([label, children], key) => (children ? [{ key, label, children }] : []));
  return (
    <Panel title={text.terms}>
      <Descriptions size="small" column={1} colon={false} styles={{ label: { width: 104 } }} items={items} />
    </Panel>
  );
}
