import { useVirtualizer } from "@tanstack/react-virtual";
import { Select } from "antd";
import { useRef } from "react";
import { TONE_COLOURS, TONES, useStateLabels, type State } from "@/shared/states";
import { duration, elapsed, shortTime } from "@/shared/times";
import { EmptyState } from "@/shared/ui/QueryResult";
import { useUrlParams } from "@/shared/useUrlParams";
import { resultOf, type Task, type ViewProps } from "../tasks";
import { useText } from "../text";
import { TaskName } from "./TaskList";

const ROW_HEIGHT = 30;
const MAX_TICKS = 5;
const TICK_SECONDS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600];

interface Bar {
  attempt?: number;
  state: State;
  queued: string;
  started?: string;
  ended?: string | null;
}

function barsOf(task: Task, run: number | "all", latest: number): Bar[] {
  const attempts = task.attempts.filter((each) => run === "all" || each.run === run);
  const bars: Bar[] = attempts.map((each) => ({ ...each, attempt: each.id, state: resultOf(each) }));
  const queued = run === "all" || run === latest ? task.view.queued : null;
  return queued ? [...bars, { state: "queued", queued }] : bars;
}

function ticksOf(seconds: number): number[] {
  const step =
    TICK_SECONDS.find((each) => seconds / each <= MAX_TICKS) ?? Math.ceil(seconds / MAX_TICKS / 86_400) * 86_400;
  return Array.from({ length: Math.ceil((0.92 * seconds) / step) }, (_, place) => place * step);
}

export function Gantt({ overview, tasks, selected, onSelect, now }: ViewProps & { now: number }) {
  const text = useText();
  const states = useStateLabels();
  const [urlParams, change] = useUrlParams();
  const runs = overview.instance?.runs ?? [];
  const latest = overview.instance?.run ?? 0;
  const run = urlParams.get("run") === "all" ? "all" : Number(urlParams.get("run")) || latest;
  const rows = tasks
    .map((task) => ({ name: task.name, bars: barsOf(task, run, latest) }))
    .filter(({ bars }) => bars.length)
    .map((row) => ({ ...row, first: row.bars[0] as Bar }))
    .sort((a, b) => Date.parse(a.first.started ?? "9999") - Date.parse(b.first.started ?? "9999"));
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 10,
  });

  const all = rows.flatMap((row) => row.bars);
  const at = (time: string | null | undefined) => (time ? Date.parse(time) : now);
  const earliest = all.map((bar) => bar.queued).reduce((a, b) => (at(a) <= at(b) ? a : b), all[0]?.queued ?? "");
  const span = all.reduce((most, bar) => Math.max(most, at(bar.ended) - at(earliest)), 10);
  const share = (milliseconds: number) => `${(100 * Math.max(milliseconds, 0)) / span}%`;
  const place = (from: string, to?: string | null) => ({
    left: share(at(from) - at(earliest)),
    width: share(at(to) - at(from)),
  });
  const ticks = ticksOf(span / 1000);
  const total = (bars: Bar[], part: (bar: Bar) => number | undefined) =>
    duration(bars.reduce((sum, bar) => sum + (part(bar) ?? 0), 0));
  const queuedFor = (bar: Bar) => elapsed(bar.queued, bar.started);
  const ranFor = (bar: Bar) => elapsed(bar.started, bar.ended);

  return (
    <div className="filling">
      <div className="toolbar">
        {runs.length > 1 && (
          <Select<number | "all">
            aria-label={text.run}
            popupMatchSelectWidth={false}
            value={run}
            onChange={(chosen) => change({ run: chosen })}
            options={[
              ...runs.map(({ number }) => ({ value: number, label: text.runNumber(number) })).reverse(),
              { value: "all", label: text.everyRun },
            ]}
          />
        )}
        <span className="muted">{shortTime(earliest)}</span>
        <span className="gantt-key end">
          <span>
            <i className="queueing" /> {text.queueTime}
          </span>
          {(["running", "success", "failed", "cancelled"] as const).map((state) => (
            <span key={state}>
              <i style={{ background: TONE_COLOURS[TONES[state]] }} /> {states[state]}
            </span>
          ))}
        </span>
      </div>
      <div ref={scroller} className="scrolling gantt">
        {rows.length === 0 ? (
          <EmptyState>{runs.length > 1 ? text.noAttempts : text.nothingRan}</EmptyState>
        ) : (
          <div className="gantt-row gantt-axis">
            <span />
            <div className="track">
              {ticks.map((tick) => (
                <span key={tick} className="tick" style={{ left: share(tick * 1000) }}>
                  {tick ? duration(tick) : 0}
                </span>
              ))}
            </div>
            <span>{text.queueTime}</span>
            <span>{text.run}</span>
          </div>
        )}
        <div style={{ position: "relative", height: list.getTotalSize() }}>
          {list.getVirtualItems().map(({ index, start }) => {
            const { name, bars } = rows[index] as (typeof rows)[number];
            return (
              <div key={name} className={`gantt-row${name === selected ? " chosen" : ""}`} style={{ top: start }}>
                <TaskName name={name} onClick={() => onSelect(name)} />
                <div className="track">
                  {ticks.map((tick) => (
                    <span key={tick} className="tick" style={{ left: share(tick * 1000) }} />
                  ))}
                  {bars.map((bar, order) => {
                    const label = `${name}: ${states[bar.state]} ${duration(ranFor(bar))}, ${text.queueTime} ${duration(queuedFor(bar))}`;
                    return (
                      <span key={order} title={label}>
                        <i className="queueing" style={place(bar.queued, bar.started)} />
                        {bar.started && (
                          <button
                            type="button"
                            aria-label={label}
                            style={{ ...place(bar.started, bar.ended), background: TONE_COLOURS[TONES[bar.state]] }}
                            onClick={() => onSelect(name, bar.attempt)}
                          />
                        )}
                      </span>
                    );
                  })}
                </div>
                <span className="muted">{total(bars, queuedFor)}</span>
                <span>{total(bars, ranFor)}</span>
              </div>
            );
          })}
        </div>
      </div>
    </div>
  );
}
