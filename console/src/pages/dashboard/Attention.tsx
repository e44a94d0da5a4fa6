import { CheckCircleFilled } from "@ant-design/icons";
import { Button } from "antd";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { CauseActions, CauseLink, CauseTag, toneOf } from "@/shared/causes/RootCauses";
import { counted, defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { StateTag, TONES } from "@/shared/states";
import { Panel } from "@/shared/ui/Page";
import { QueryResult } from "@/shared/ui/QueryResult";
import { useUrlParams } from "@/shared/useUrlParams";

type AttentionItem = Schema<"AttentionItem">;

const INITIAL_LIMIT = 8;
const MAX_LIMIT = 200;
const LISTED_BY_STATE = ["failed", "suspended", "cancelled"];

const useText = defineText({
  title: ["Needs attention", "待处理"],
  causes: (count: number) => [counted(count, "root cause"), `${count} 个根因`],
  calm: ["Nothing needs attention", "没有需要处理的问题"],
  calmDetail: ["Nothing has failed, is held back or is out of date.", "没有失败、受阻或数据过期的实例。"],
  partial: [
    "Only some of the many unfinished instances were traced. More causes may appear after you fix these.",
    "未完成的实例很多，目前只追查了其中一部分。处理之后可能还会显示其他根因。",
  ],
  instances: (count: number) => [counted(count, "instance"), `${count} 个实例`],
  to: [" to ", " 至 "],
  holdsUp: (count: number, more: boolean) => [
    `Holds up ${more ? "at least " : ""}${count.toLocaleString("en")}`,
    `阻塞下游${more ? "至少" : ""} ${count} 个`,
  ],
  stream: (name: string) => [`The stream ${name}`, `实时作业 ${name}`],
  affects: ["Affects", "涉及"],
  others: (count: number) => [`and ${counted(count, "more workflow")}`, `及另外 ${count} 个工作流`],
  stuck: ["Blocks the operation", "受阻的操作"],
});

function AffectedRange({ item }: { item: AttentionItem }) {
  const text = useText();
  const { cause, instances, first, last } = item;
  const dates = first === last ? first : first + text.to + last;
  const extent =
    instances == null
      ? dates
      : cause.kind === "paused"
        ? text.instances(instances)
        : `${text.instances(instances)} · ${dates}`;
  const workflow = `${cause.space}/${cause.workflow}`;
  const filters =
    cause.kind === "stale"
      ? { stale: "true" as const }
      : LISTED_BY_STATE.includes(cause.kind) && { workflow, state: cause.kind };
  return (
    <span>
      <span className="muted">{cause.space} · </span>
      {filters ? (
        <Link to={links.runs({ ...filters, from: first, to: last })}>{extent}</Link>
      ) : (
        <span className="muted">{extent}</span>
      )}
    </span>
  );
}

function Effects({ item }: { item: AttentionItem }) {
  const text = useText();
  const { cause, affected = [], operations = [], workflows = 0, held_up: heldUp = 0 } = item;
  return (
    <>
      {affected.length > 0 && (
        <span className="attention-names row">
          <span className="muted">{heldUp ? text.holdsUp(heldUp, item.holds_up_more ?? false) : text.affects}</span>
          {affected.map(({ space, workflow, instances }) => (
            <Link key={`${space}/${workflow}`} className="chip" to={links.workflow(space, workflow)}>
              {space === cause.space ? workflow : `${space}/${workflow}`}
              {instances > 1 && <span className="muted"> ×{instances}</span>}
            </Link>
          ))}
          {workflows > affected.length && <span className="muted">{text.others(workflows - affected.length)}</span>}
        </span>
      )}
      {operations.length > 0 && (
        <span className="attention-names row">
          <span className="muted">{text.stuck}</span>
          {operations.map(({ id, name }) => (
            <Link key={id} className="chip" to={links.operation(id)}>
              <span className="muted">#{id}</span> {name}
            </Link>
          ))}
        </span>
      )}
    </>
  );
}

function AttentionRow({ item }: { item: AttentionItem }) {
  const { cause, error, last_line: line, advice } = item;
  return (
    <li className={`attention column ${toneOf(cause)}`}>
      <div className="attention-head row">
        <CauseTag cause={cause} />
        <CauseLink cause={cause} />
        <CauseActions cause={cause} />
      </div>
      {(error || line) && (
        <code className="attention-error">
          {error && <b>{error}</b>}
          {line && <span>{line}</span>}
        </code>
      )}
      {advice && (
        <span>{advice.split("`").map((part, place) => (place % 2 ? <code key={place}>{part}</code> : part))}</span>
      )}
      <div className="attention-facts row">
        <AffectedRange item={item} />
        <Effects item={item} />
      </div>
    </li>
  );
}

function needsAttention({ online, state, instance }: Schema<"StreamView">): boolean {
  // A cancelled stream has a message only if it was cancelled outside Dawnline.
  const isWrong = TONES[state] === "bad" || TONES[state] === "warn" || (state === "cancelled" && !!instance?.message);
  return !!online && isWrong;
}

function StreamRow({ stream: { space, name, state, instance } }: { stream: Schema<"StreamView"> }) {
  const reason = instance?.message || instance?.exceptions[0]?.reason;
  return (
    <li className={`attention column ${TONES[state]}`}>
      <div className="attention-head row">
        <StateTag state={state} />
        <Link to={links.stream(space, name)}>{useText().stream(`${space}/${name}`)}</Link>
      </div>
      {reason && <code className="attention-error">{reason}</code>}
    </li>
  );
}

export function Attention({ space }: { space?: string }) {
  const text = useText();
  const [urlParams, change] = useUrlParams();
  const limit = Math.min(Math.max(Math.trunc(Number(urlParams.get("causes"))) || 0, INITIAL_LIMIT), MAX_LIMIT);
  const query = useGet("/attention", { space, limit }, { keep: true });
  const total = query.data?.total ?? 0;
  const streams = (useGet("/streams", { space }, { everyMs: 10_000 }).data ?? []).filter(needsAttention);
  return (
    <Panel
      title={text.title}
      extra={total + streams.length > 0 && <span className="muted">{text.causes(total + streams.length)}</span>}
    >
      <QueryResult query={query}>
        {({ concerns, partial }) => (
          <>
            {concerns.length || streams.length ? (
              <ul className="attention-list plain-list column" aria-label={text.title}>
                {streams.map((stream) => (
                  <StreamRow key={`${stream.space}/${stream.name}`} stream={stream} />
                ))}
                {concerns.map((item) => (
                  <AttentionRow key={item.key} item={item} />
                ))}
              </ul>
            ) : (
              <div className="all-clear row good">
                <CheckCircleFilled aria-hidden />
                <b>{text.calm}</b>
                {!partial && <span>{text.calmDetail}</span>}
              </div>
            )}
            {total > concerns.length && limit < MAX_LIMIT && (
              <Button className="more" loading={query.isPlaceholderData} onClick={() => change({ causes: limit * 3 })}>
                {text.more}
              </Button>
            )}
            {partial && <p className="footnote">{text.partial}</p>}
          </>
        )}
      </QueryResult>
    </Panel>
  );
}
