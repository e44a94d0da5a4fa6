import { LeftOutlined, RightOutlined } from "@ant-design/icons";
import { Segmented } from "antd";
import { useMemo } from "react";
import { Link, useNavigate } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { counted, defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { theme } from "@/shared/preferences";
import { TONE_COLOURS, TONES, useStateLabels } from "@/shared/states";
import { LinkButton, SmallIconButton } from "@/shared/ui/buttons";
import { Chart } from "@/shared/ui/Chart";
import { Panel } from "@/shared/ui/Page";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { useUrlParams } from "@/shared/useUrlParams";
import { addDays, asDay } from "./days";

type Day = Schema<"DayResults">;

const SPANS = [14, 31, 90];
const EVERY_MS = 5000;
const STATES = [
  "success",
  "failed",
  "suspended",
  "not_triggered",
  "running",
  "waiting",
  "frozen",
  "cancelled",
] as const;
/** Where two states share a tone, the second has a colour of its own. */
const COLOURS: Partial<Record<(typeof STATES)[number], string>> = { suspended: "#d9682b", cancelled: "#66707d" };
const AXES = { light: { text: "#5b6572", line: "#e9ecf1" }, dark: { text: "#a0abb9", line: "#2c3542" } };

const useText = defineText({
  title: ["Results by business date", "各业务日期的运行结果"],
  days: (count: number) => [`${count} days`, `${count} 天`],
  earlier: ["Earlier dates", "更早的日期"],
  later: ["Later dates", "更晚的日期"],
  latest: ["Latest", "最新"],
  range: (from: string, to: string) => [`${from} to ${to}`, `${from} 至 ${to}`],
  instances: (count: number) => [counted(count, "instance"), `${count} 个实例`],
  rate: (share: string) => [`${share}% succeeded`, `成功率 ${share}%`],
  none: ["Nothing has run for these dates.", "这些业务日期还没有实例。"],
});

function colourOf(state: (typeof STATES)[number]): string {
  return COLOURS[state] ?? TONE_COLOURS[TONES[state]];
}

function Bars({ days, from, to }: { days: Day[]; from: string; to: string }) {
  const text = useText();
  const stateLabels = useStateLabels();
  const navigate = useNavigate();
  const axes = AXES[theme.use()];
  const sums = useMemo(
    () =>
      STATES.map((state) => ({ state, sum: days.reduce((sum, day) => sum + (day.states[state] ?? 0), 0) })).filter(
        (each) => each.sum,
      ),
    [days],
  );
  const option = useMemo(
    () => ({
      grid: { left: 0, right: 4, top: 10, bottom: 0 },
      tooltip: { axisPointer: { type: "shadow" } },
      xAxis: {
        type: "category",
        data: days.map((day) => day.bizdate),
        axisLabel: { color: axes.text, formatter: (day: string) => day.slice(5) },
        axisLine: { lineStyle: { color: axes.line } },
        axisTick: { show: false },
      },
      yAxis: {
        type: "value",
        minInterval: 1,
        splitNumber: 4,
        axisLabel: { color: axes.text },
        splitLine: { lineStyle: { color: axes.line } },
      },
      series: sums.map(({ state }) => ({
        type: "bar",
        stack: "all",
        id: state,
        name: stateLabels[state],
        color: colourOf(state),
        barMaxWidth: 26,
        data: days.map((day) => day.states[state] ?? null),
      })),
    }),
    [days, sums, stateLabels, axes],
  );
  const total = days.reduce((sum, day) => sum + day.total, 0);
  const successes = sums.find((each) => each.state === "success")?.sum ?? 0;
  return (
    <>
      <div className="results-head row">
        <Link to={links.runs({ from, to })}>{text.range(from, to)}</Link>
        {total > 0 && (
          <span className="muted">
            {/* Rounded down, so that one failure among thousands is not 100%. */}
            {text.instances(total)} · {text.rate(String(Math.floor((1000 * successes) / total) / 10))}
          </span>
        )}
        <span className="results-key row end">
          {sums.map(({ state, sum }) => (
            <Link key={state} to={links.runs({ state, from, to })}>
              <i className="swatch" style={{ background: colourOf(state) }} />
              {stateLabels[state]} <b>{sum.toLocaleString("en")}</b>
            </Link>
          ))}
        </span>
      </div>
      {total ? (
        <Chart
          label={text.title}
          option={option}
          height={200}
          onPick={({ name, seriesId }) => navigate(links.runs({ state: seriesId, from: name, to: name }))}
        />
      ) : (
        <EmptyState>{text.none}</EmptyState>
      )}
    </>
  );
}

export function Results({ space }: { space?: string }) {
  const text = useText();
  const [urlParams, change] = useUrlParams();
  const span = SPANS.find((each) => String(each) === urlParams.get("days")) ?? 14;
  const until = asDay(urlParams.get("until"));
  const query = useGet(
    "/reports/results",
    { space, days: span, to: until, latest: true },
    { keep: true, everyMs: EVERY_MS },
  );
  const last = until ?? query.data?.at(-1)?.bizdate;
  const move = (more: number) => last && change({ until: addDays(last, more) });
  const extra = (
    <>
      {until && <LinkButton onClick={() => change({ until: null })}>{text.latest}</LinkButton>}
      <SmallIconButton label={text.earlier} icon={<LeftOutlined />} onClick={() => move(-span)} />
      <SmallIconButton label={text.later} icon={<RightOutlined />} onClick={() => move(span)} />
      <Segmented
        size="small"
        aria-label={text.title}
        value={span}
        options={SPANS.map((value) => ({ value, label: text.days(value) }))}
        onChange={(days) => change({ days })}
      />
    </>
  );
  return (
    <Panel title={text.title} extra={extra}>
      <QueryResult query={query}>
        {(days) => <Bars days={days} from={days[0]?.bizdate ?? ""} to={days.at(-1)?.bizdate ?? ""} />}
      </QueryResult>
    </Panel>
  );
}
