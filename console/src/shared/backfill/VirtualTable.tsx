import { useVirtualizer } from "@tanstack/react-virtual";
import { useRef, type ReactNode } from "react";
import { EmptyState } from "../ui/QueryResult";

const ROW = 30;

interface VirtualTableProps<T> {
  label: string;
  items: T[];
  /** A value for `grid-template-columns`. */
  widths: string;
  head: ReactNode[];
  cells: (item: T) => ReactNode[];
  empty?: string;
}

/** A table that renders only the visible rows. Ant Design's table processes every row on each change. */
export function VirtualTable<T>({ label, items, widths, head, cells, empty }: VirtualTableProps<T>) {
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW,
    scrollPaddingStart: ROW,
    overscan: 8,
  });
  const style = { gridTemplateColumns: widths, height: ROW };
  return (
    <div ref={scroller} className="plan-rows" tabIndex={0} role="region" aria-label={label}>
      <div
        role="table"
        aria-label={label}
        aria-rowcount={items.length + 1}
        style={{ height: rows.getTotalSize() + ROW }}
      >
        <div role="row" aria-rowindex={1} className="plan-row head" style={style}>
          {head.map((cell, place) => (
            <span key={place} role="columnheader">
              {cell}
            </span>
          ))}
        </div>
        {rows.getVirtualItems().map(({ index, start }) => (
          <div
            key={index}
            role="row"
            aria-rowindex={index + 2}
            className="plan-row"
            style={{ ...style, top: start + ROW }}
          >
            {cells(items[index] as T).map((cell, place) => (
              <span key={place} role="cell" title={typeof cell === "string" ? cell : undefined}>
                {cell}
              </span>
            ))}
          </div>
        ))}
      </div>
      {!items.length && <EmptyState>{empty}</EmptyState>}
    </div>
  );
}
