import { ReloadOutlined } from "@ant-design/icons";
import { Button, Segmented } from "antd";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { RootCauses } from "@/shared/causes/RootCauses";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { StateTag, type Tone } from "@/shared/states";
import { duration, instanceLabel } from "@/shared/times";
import { SmallIconButton } from "@/shared/ui/buttons";
import { Panel } from "@/shared/ui/Page";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { useUrlParams } from "@/shared/useUrlParams";
import { CriticalPath } from "./CriticalPath";
import { timeNear } from "./days";

type InstanceForecast = Schema<"InstanceForecastView">;

const VIEWS = ["deadlines", "today", "tomorrow"] as const;
const EVERY_MS = 30_000;
const INITIAL_LIMIT = 5;
const MAX_LIMIT = 200;
const TONES: Record<NonNullable<InstanceForecast["verdict"]>, Tone> = {
  missed: "bad",
  stuck: "bad",
  late: "warn",
  unknown: "idle",
  on_time: "good",
  met: "good",
};

const useText = defineText({
  title: ["Forecast", "完成预测"],
  deadlines: ["Deadlines", "截止时间"],
  tomorrow: ["Tomorrow", "明天"],
  again: ["Forecast again", "重新预测"],
  working: ["Estimating the end times…", "正在推算完成时间…"],
  noDeadlines: [
    "No deadline is open. Give a workflow a deadline, and the risk of missing it shows here.",
    "当前没有待达成的截止时间。为工作流设置 deadline 后，这里会提前显示超时风险。",
  ],
  ahead: (met: number) => [
    `${met ? `Today's are all met (${met})` : "None is open today"}. These are tomorrow's.`,
    `${met ? `今天的 ${met} 个均已准时完成` : "今天没有待达成的截止时间"}，以下是明天的。`,
  ],
  noSlots: ["Nothing is due on that day.", "当天没有要运行的实例。"],
  missed: ["Missed", "已超时"],
  stuck: ["Stuck", "受阻"],
  late: ["Late", "预计超时"],
  unknown: ["Unknown", "无法预测"],
  on_time: ["On time", "预计准时"],
  met: ["Met", "已准时完成"],
  ends: ["Ends", "预计完成"],
  ended: ["Ended", "完成于"],
  needsYou: ["Needs an operator", "需人工处理才能完成"],
  spare: (time: string) => [`${time} to spare`, `余量 ${time}`],
  over: (time: string) => [`${time} over`, `超出 ${time}`],
  last: ["Last to end:", "最晚完成："],
  open: ["Open the instance", "查看实例"],
});

function ForecastRow({ it, isOpen }: { it: InstanceForecast; isOpen: boolean }) {
  const text = useText();
  const margin = it.deadline && it.expected ? (Date.parse(it.deadline) - Date.parse(it.expected)) / 1000 : undefined;
  const items = [
    it.expected && `${it.state === "success" ? text.ended : text.ends} ${timeNear(it.expected)}`,
    it.verdict === "stuck" && text.needsYou,
    it.deadline && `${text.deadline} ${timeNear(it.deadline)}`,
    margin !== undefined && it.verdict !== "met" && text[margin < 0 ? "over" : "spare"](duration(Math.abs(margin))),
  ];
  return (
    <details className="forecast" open={isOpen}>
      <summary>
        <span className="forecast-name">
          <b>{it.workflow}</b> <span className="muted">{instanceLabel(it)}</span>
        </span>
        {it.verdict ? (
          <span className={`tag ${TONES[it.verdict]}`}>{text[it.verdict]}</span>
        ) : (
          <StateTag state={it.state ?? "pending"} />
        )}
        <span className="muted forecast-facts">{items.filter(Boolean).join(" · ")}</span>
      </summary>
      <div className="forecast-detail column">
        {it.obstacles.length > 0 && <RootCauses causes={it.obstacles} />}
        {it.path.length > 0 && <CriticalPath path={it.path} />}
        <Link to={it.state ? links.instance(it) : links.workflow(it.space, it.workflow, "plan")}>
          {it.state ? text.open : `${it.space}/${it.workflow}`}
        </Link>
      </div>
    </details>
  );
}

export function Forecast({ space }: { space?: string }) {
  const text = useText();
  const [urlParams, change] = useUrlParams();
  const view = VIEWS.find((each) => each === urlParams.get("forecast")) ?? "deadlines";
  const shown = Math.max(Number(urlParams.get("forecasts")) || 0, INITIAL_LIMIT);
  const fields = { space, deadlines: view === "deadlines", tomorrow: view === "tomorrow", limit: MAX_LIMIT };
  const asked = useGet("/forecast", fields, { everyMs: EVERY_MS });
  // When all of today's deadlines are met, show tomorrow's.
  const looksAhead = view === "deadlines" && asked.data?.instances.every((it) => it.verdict === "met") === true;
  const ahead = useGet("/forecast", { ...fields, tomorrow: true }, { everyMs: EVERY_MS, enabled: looksAhead });
  const query = looksAhead && (ahead.data?.total || !asked.data?.total) ? ahead : asked;
  const extra = (
    <>
      <Segmented
        size="small"
        aria-label={text.title}
        value={view}
        options={VIEWS.map((value) => ({ value, label: text[value] }))}
        onChange={(value) => change({ forecast: value !== "deadlines" && value, forecasts: null })}
      />
      <SmallIconButton
        label={text.again}
        icon={<ReloadOutlined spin={query.isFetching} />}
        onClick={() =>
          [asked, ...(looksAhead ? [ahead] : [])].forEach((each) => void each.refetch({ cancelRefetch: false }))
        }
      />
    </>
  );
  return (
    <Panel title={text.title} extra={extra}>
      {query.isPending ? (
        <EmptyState>{text.working}</EmptyState>
      ) : (
        <QueryResult query={query}>
          {({ instances, last, notes }) => (
            <>
              {instances.length === 0 && (
                <EmptyState>{view === "deadlines" ? text.noDeadlines : text.noSlots}</EmptyState>
              )}
              {query === ahead && instances.length > 0 && (
                <p className="muted ahead">{text.ahead(asked.data?.total ?? 0)}</p>
              )}
              {instances.slice(0, shown).map((it, place) => (
                <ForecastRow
                  key={`${it.space}/${it.workflow} ${it.slot}`}
                  it={it}
                  isOpen={place === 0 && it.path.length + it.obstacles.length > 0}
                />
              ))}
              {instances.length > shown && (
                <Button className="more" size="small" onClick={() => change({ forecasts: shown * 3 })}>
                  {text.more}
                </Button>
              )}
              {last?.expected && instances.length > 1 && (
                <p className="footnote">
                  {text.last} {last.workflow} · {timeNear(last.expected)}
                </p>
              )}
              {notes.map((note) => (
                <p key={note} className="footnote">
                  {note}
                </p>
              ))}
            </>
          )}
        </QueryResult>
      )}
    </Panel>
  );
}
