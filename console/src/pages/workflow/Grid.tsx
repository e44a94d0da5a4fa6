import { useVirtualizer } from "@tanstack/react-virtual";
import { useEffect, useEffectEvent, useId, useRef, type KeyboardEvent, type MouseEvent } from "react";
import { useNavigate } from "react-router";
import type { Schema } from "@/api/client";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { StateTag, useStateLabels } from "@/shared/states";
import { clockTime, instanceLabel } from "@/shared/times";
import { StateMark } from "./StateMark";
import type { Cell, Column, Range, Row } from "./useRange";

const useText = defineText({
  label: ["Tasks by business date", "各业务日期的任务状态"],
  whole: ["Whole instance", "整个实例"],
  absent: ["Not in its version", "该版本没有此任务"],
  gap: ["Slots before this one have no instance", "此前有周期没有实例"],
});

/** Must match workflow.css. */
const ROW_HEIGHT = 26;
const HEAD_HEIGHT = 40 + ROW_HEIGHT;
const PAGE = 15;

interface GridProps {
  rows: Row[];
  columns: Column[];
  tasks: Map<string, Schema<"WorkflowTask">>;
  range: Range;
  task: string | undefined;
  onTask: (task: string | undefined) => void;
  onRerun?: () => void;
}

export function Grid({ rows, columns, tasks, range, task, onTask, onRerun }: GridProps) {
  const [text, states, navigate, id] = [useText(), useStateLabels(), useNavigate(), useId()];
  const element = useRef<HTMLDivElement>(null);
  const pressed = useRef<Cell>(undefined);
  const virtual = useVirtualizer({
    count: rows.length - 1,
    getScrollElement: () => element.current,
    estimateSize: () => ROW_HEIGHT,
    scrollMargin: HEAD_HEIGHT,
    scrollPaddingStart: HEAD_HEIGHT,
    overscan: 6,
  });
  const reveal = useEffectEvent(() => {
    const row = rows.findIndex((each) => each.task === task);
    if (row > 0) virtual.scrollToIndex(row - 1);
  });
  useEffect(() => reveal(), [task]);
  // The latest instances are at the right.
  useEffect(() => {
    element.current?.scrollTo({ left: element.current.scrollWidth });
  }, []);

  const idOf = ({ row, column }: Cell) => `${id}-${row}-${column}`;
  const linkOf = ({ row, column }: Cell) => links.instance((columns[column] as Column).instance, rows[row]?.task);

  function onKeyDown(event: KeyboardEvent) {
    const [lastRow, lastColumn] = [rows.length - 1, columns.length - 1];
    const here = range.cursor ?? { row: 0, column: lastColumn };
    const steps: Record<string, [number, number]> = {
      ArrowUp: [-1, 0],
      ArrowDown: [1, 0],
      ArrowLeft: [0, -1],
      ArrowRight: [0, 1],
      PageUp: [-PAGE, 0],
      PageDown: [PAGE, 0],
      Home: [0, -lastColumn],
      End: [0, lastColumn],
    };
    const step = steps[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (step) {
      const within = (place: number, last: number) => Math.min(Math.max(place, 0), last);
      const to = { row: within(here.row + step[0], lastRow), column: within(here.column + step[1], lastColumn) };
      range.choose(to, event.shiftKey ? (range.anchor ?? here) : undefined);
      document.getElementById(idOf({ ...to, row: 0 }))?.scrollIntoView({ block: "nearest", inline: "nearest" });
      if (to.row > 0) virtual.scrollToIndex(to.row - 1);
    } else if (event.key === " ") range.choose(here, here);
    else if (event.key === "Enter") void navigate(linkOf(here));
    else if (event.key === "Escape") range.clear();
    else if (event.key.toLowerCase() === "r" && range.instances.length) onRerun?.();
    else return;
    event.preventDefault();
  }

  function press(event: MouseEvent, position: Cell) {
    if (event.button !== 0) return;
    event.preventDefault();
    element.current?.focus({ preventScroll: true });
    pressed.current = event.shiftKey ? (range.anchor ?? position) : position;
    if (event.shiftKey) range.choose(position, pressed.current);
    addEventListener("mouseup", () => (pressed.current = undefined), { once: true });
  }

  function cell(position: Cell, { task, place }: Row, { instance, states: own, stale, follows_gap }: Column) {
    const state = task === undefined ? instance.state : own[place];
    const isStale = task === undefined ? instance.stale : stale.includes(place);
    const told = [
      task ?? text.whole,
      instanceLabel(instance),
      state ? states[state] : text.absent,
      isStale && states.stale,
    ];
    const label = told.filter(Boolean).join(", ");
    const isCursor = range.cursor?.row === position.row && range.cursor.column === position.column;
    return (
      <div
        key={instance.id}
        id={idOf(position)}
        role="gridcell"
        aria-label={label}
        title={label}
        aria-selected={range.has(position)}
        className={`${follows_gap ? "gap" : ""} ${isCursor ? "cursor" : ""}`}
        onMouseDown={(event) => press(event, position)}
        onMouseEnter={() => pressed.current && range.choose(position, pressed.current)}
      >
        {state && (
          <a
            aria-hidden
            tabIndex={-1}
            href={`#${linkOf(position)}`}
            onClick={(event) => event.shiftKey && event.preventDefault()}
          >
            <StateMark state={state} stale={isStale} />
          </a>
        )}
      </div>
    );
  }

  function line(row: number, top?: number) {
    const it = rows[row] as Row;
    const known = tasks.get(it.task ?? "");
    const isChosen = it.task !== undefined && it.task === task;
    return (
      <div key={it.task ?? ""} role="row" aria-rowindex={row + 2} className={isChosen ? "chosen" : ""} style={{ top }}>
        <div
          role="rowheader"
          title={known?.description || it.task}
          onClick={() => onTask(isChosen ? undefined : it.task)}
        >
          <span className="task">{it.task ?? text.whole}</span>
          {known?.frozen && <StateTag state="frozen" />}
          <span className="muted end">{known?.type}</span>
        </div>
        {columns.map((each, column) => cell({ row, column }, it, each))}
      </div>
    );
  }

  const items = virtual.getVirtualItems();
  const { cursor } = range;
  const isDrawn = cursor && (cursor.row === 0 || items.some(({ index }) => index + 1 === cursor.row));
  return (
    <div
      ref={element}
      className="task-grid"
      role="grid"
      tabIndex={0}
      aria-label={text.label}
      aria-multiselectable
      aria-rowcount={rows.length + 1}
      aria-activedescendant={isDrawn ? idOf(cursor) : undefined}
      onKeyDown={onKeyDown}
      onFocus={() => cursor || range.choose({ row: 0, column: columns.length - 1 })}
    >
      <div role="rowgroup" className="head">
        <div role="row" aria-rowindex={1} className="dates">
          <div role="columnheader">{text.bizdate}</div>
          {columns.map(({ instance, follows_gap }, column) => (
            <div
              key={instance.id}
              role="columnheader"
              aria-label={instanceLabel(instance)}
              title={`${instanceLabel(instance)}${follows_gap ? `\n${text.gap}` : ""}`}
              className={follows_gap ? "gap" : ""}
            >
              <Heading columns={columns} column={column} />
            </div>
          ))}
        </div>
        {line(0)}
      </div>
      <div role="rowgroup" className="body" style={{ height: virtual.getTotalSize() }}>
        {items.map(({ index, start }) => line(index + 1, start - HEAD_HEIGHT))}
      </div>
    </div>
  );
}

/** A column's heading. The year, or the date for a sub-daily schedule, is shown over its first column only. */
function Heading({ columns, column }: { columns: Column[]; column: number }) {
  const partsOf = ({ instance: { grain, bizdate, slot } }: Column) =>
    grain === "day" ? [bizdate.slice(0, 4), bizdate.slice(5)] : [bizdate, clockTime(slot).slice(0, 5)];
  const [group, own] = partsOf(columns[column] as Column);
  const [before, after] = [columns[column - 1], columns[column + 1]];
  const hasRoom = after && partsOf(after)[0] === group;
  return (
    <>
      <b>{before && partsOf(before)[0] === group ? "" : hasRoom ? group : group?.slice(-5)}</b>
      <span>{own}</span>
    </>
  );
}
