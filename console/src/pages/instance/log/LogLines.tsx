import { memo, useEffectEvent, useLayoutEffect, useRef } from "react";
import { piecesOf } from "./ansi";
import { reachesEnd, type Line, type LogState, type LogWindow } from "./LogWindow";
import { sizeOf, useText } from "./text";

/** More lines are loaded when the user scrolls this close to either end, in pixels. */
const NEAR = 600;
const ERROR_LINE = /\b(ERROR|FATAL|Traceback)\b|(Error|Exception):/;

interface Props {
  log: LogWindow;
  state: LogState;
  /** The pattern to highlight, and the offset of the current match. */
  pattern: RegExp | undefined;
  match: number | undefined;
  onMove: (offset: number) => void;
}

export function LogLines({ log, state, pattern, match, onMove }: Props) {
  const text = useText();
  const box = useRef<HTMLDivElement>(null);
  // The top line keeps its position on screen while other lines are added and removed.
  const anchor = useRef({ offset: 0, above: 0, scrollTop: 0, goal: state.goal });
  const lines = state.page?.lines ?? [];
  const rows = () => [...(box.current?.children ?? [])] as HTMLElement[];
  const rowAt = (offset: number) => rows()[lines.findIndex((line) => line.end > offset)] ?? rows().at(-1);

  function noteAndFill(view: HTMLDivElement) {
    const all = rows();
    const place = all.findIndex((row) => row.offsetTop + row.offsetHeight > view.scrollTop);
    const [offset, above] = [lines[place]?.start ?? 0, view.scrollTop - (all[place]?.offsetTop ?? 0)];
    anchor.current = { offset, above, scrollTop: view.scrollTop, goal: state.goal };
    onMove(offset);
    if (state.error) return;
    if (view.scrollTop < NEAR) void log.addEarlier();
    if (below(view) < NEAR && !state.isFollowing) void log.addLater();
  }

  const settle = useEffectEvent(() => {
    const view = box.current as HTMLDivElement;
    const { offset, above, scrollTop, goal } = anchor.current;
    // The user may have scrolled up, with the scroll event not yet delivered.
    const moved = view.scrollTop < scrollTop && below(view) > 2 ? view.scrollTop - scrollTop : 0;
    if (moved) log.follow(false);
    if (state.goal && state.goal !== goal)
      view.scrollTop = (rowAt(state.goal.offset)?.offsetTop ?? 0) - view.clientHeight / 3;
    else if (state.isFollowing && !moved) view.scrollTop = view.scrollHeight;
    else view.scrollTop = (rowAt(offset)?.offsetTop ?? 0) + above + moved;
    noteAndFill(view);
  });
  useLayoutEffect(() => settle(), [state.page, state.goal]);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => settle());
    observer.observe(box.current as HTMLDivElement);
    return () => observer.disconnect();
  }, []);

  function onScroll({ currentTarget: view }: React.UIEvent<HTMLDivElement>) {
    if (view.scrollTop === anchor.current.scrollTop) return; // The code scrolled, not the user.
    if (below(view) > 2) log.follow(false);
    else if (state.page && reachesEnd(state.page)) log.follow(true);
    noteAndFill(view);
  }

  return (
    <div
      ref={box}
      className="log-lines inset"
      role="log"
      aria-live="off"
      aria-label={text.log}
      tabIndex={0}
      onScroll={onScroll}
    >
      {lines.map((line) => (
        <Row
          key={line.start}
          {...line}
          pattern={pattern}
          isMatch={match !== undefined && line.start <= match && match < line.end}
        />
      ))}
    </div>
  );
}

function below(view: HTMLElement): number {
  return view.scrollHeight - view.scrollTop - view.clientHeight;
}

const Row = memo(function Row({ start, end, text, pattern, isMatch }: Line & { pattern?: RegExp; isMatch: boolean }) {
  if (text == null) return <Gap bytes={end - start} />;
  const marked = (part: string) =>
    pattern ? part.split(pattern).map((each, place) => (place % 2 ? <mark key={place}>{each}</mark> : each)) : part;
  return (
    <div className={ERROR_LINE.test(text) ? "error-line" : undefined} aria-current={isMatch || undefined}>
      {piecesOf(text).map(({ text: part, tone, isBold }, place) => (
        <span key={place} className={`${tone}${isBold ? " bold" : ""}` || undefined}>
          {marked(part)}
        </span>
      ))}
    </div>
  );
});

function Gap({ bytes }: { bytes: number }) {
  return <div className="gap">{useText().gap(sizeOf(bytes))}</div>;
}
