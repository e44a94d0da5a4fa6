import { LeftOutlined, RightOutlined } from "@ant-design/icons";
import type { CSSProperties } from "react";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet, usePages } from "@/api/queries";
import { counted, defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { language } from "@/shared/preferences";
import { clockTime } from "@/shared/times";
import { SmallIconButton } from "@/shared/ui/buttons";
import { Panel } from "@/shared/ui/Page";
import { LoadMore, QueryResult } from "@/shared/ui/QueryResult";
import { useUrlParams } from "@/shared/useUrlParams";
import { addDays, asDay, formatDay, mondayOf } from "./days";

type Day = Schema<"CalendarDay">;

const DAYS = 35;
const EVERY_MS = 30_000;

const useText = defineText({
  title: ["Upcoming slots", "定时日历"],
  earlier: ["Earlier weeks", "前几周"],
  later: ["Later weeks", "后几周"],
  slots: (day: Day) => [
    `${day.more ? "over " : ""}${counted(day.slots, "slot")} of ${counted(day.workflows, "workflow")}`,
    `${day.workflows} 个工作流，${day.more ? "超过" : "共"} ${day.slots} 次调度`,
  ],
  none: ["no more slots", "没有待触发的调度"],
  quiet: ["No online workflow has a slot in these weeks.", "已上线的工作流在这几周都没有定时调度。"],
  bizdate: (day: string) => [`for ${day}`, `业务日期 ${day}`],
});

const offsetOf = ({ slot }: Schema<"PlannedInstance">) => slot.slice(-6);

function Slots({ space, day }: { space?: string; day: string }) {
  const text = useText();
  const query = usePages("/reports/slots", { space, day, limit: 50 }, { everyMs: EVERY_MS, keep: true });
  return (
    <QueryResult query={query}>
      {(slots) => (
        <div className="slots">
          <ul className="plain-list">
            {slots.map((it) => (
              <li key={`${it.space}/${it.workflow} ${it.slot}`}>
                <span className="muted nowrap">
                  {clockTime(it.slot).replace(/:00$/, "")}
                  {slots.some((other) => offsetOf(other) !== offsetOf(it)) && ` UTC${offsetOf(it)}`}
                </span>
                <Link to={links.workflow(it.space, it.workflow, "plan")} title={`${it.space}/${it.workflow}`}>
                  {it.workflow}
                </Link>
                <span className="muted end nowrap">{text.bizdate(it.bizdate)}</span>
              </li>
            ))}
          </ul>
          <LoadMore query={query} />
        </div>
      )}
    </QueryResult>
  );
}

function Weeks({ space, days, today }: { space?: string; days: Day[]; today?: string }) {
  const text = useText();
  const locale = language.use();
  const [urlParams, change] = useUrlParams();
  if (!days[0]) return null;
  const monday = mondayOf(days[0].day);
  const dates = Array.from({ length: DAYS }, (_, more) => addDays(monday, more));
  const known = new Map(days.filter(({ day }) => dates.includes(day)).map((each) => [each.day, each]));
  const busiest = Math.max(...[...known.values()].map((each) => each.slots));
  const chosen = known.get(urlParams.get("day") ?? "") ?? [...known.values()].find((each) => each.slots);
  const nameOf = (date: string) => formatDay(date, locale, { month: "short", day: "numeric" });
  const describe = (day: Day) => `${nameOf(day.day)} · ${day.slots ? text.slots(day) : text.none}`;
  return (
    <>
      <div className="weeks">
        {dates.slice(0, 7).map((date) => (
          <span key={date} className="muted">
            {formatDay(date, locale, { weekday: "short" })}
          </span>
        ))}
        {dates.map((date) => {
          const day = known.get(date);
          const number = Number(date.slice(8));
          return (
            <button
              key={date}
              type="button"
              className={day?.slots ? "fires" : undefined}
              style={{ "--load": day?.slots ? day.slots / busiest : 0 } as CSSProperties}
              disabled={!day}
              title={day && describe(day)}
              aria-label={day && describe(day)}
              aria-pressed={date === chosen?.day}
              aria-current={date === today ? "date" : undefined}
              onClick={() => change({ day: date })}
            >
              {number === 1 ? nameOf(date) : number}
            </button>
          );
        })}
      </div>
      {chosen && <h3 className="chosen-day">{describe(chosen)}</h3>}
      {chosen && chosen.slots > 0 && <Slots space={space} day={chosen.day} />}
      {busiest === 0 && <p className="footnote">{text.quiet}</p>}
    </>
  );
}

export function Calendar({ space }: { space?: string }) {
  const text = useText();
  const locale = language.use();
  const [urlParams, change] = useUrlParams();
  const from = asDay(urlParams.get("weeks"));
  const options = { everyMs: EVERY_MS, keep: true };
  // Ask the server for today's date, which depends on the workflows' time zones.
  const today = useGet("/reports/calendar", { space, days: from ? 1 : DAYS }, options).data?.[0]?.day;
  const query = useGet("/reports/calendar", { space, days: DAYS, from }, options);
  const first = from ?? today;

  function move(more: number) {
    const monday = first && addDays(mondayOf(first), more);
    if (monday && today) change({ weeks: monday > today && monday, day: null });
  }

  const extra = (
    <>
      <span className="muted">{first && formatDay(first, locale, { year: "numeric", month: "long" })}</span>
      <SmallIconButton label={text.earlier} icon={<LeftOutlined />} disabled={!from} onClick={() => move(-DAYS)} />
      <SmallIconButton label={text.later} icon={<RightOutlined />} onClick={() => move(DAYS)} />
    </>
  );
  return (
    <Panel title={text.title} extra={extra}>
      <QueryResult query={query}>{(days) => <Weeks space={space} days={days} today={today} />}</QueryResult>
    </Panel>
  );
}
