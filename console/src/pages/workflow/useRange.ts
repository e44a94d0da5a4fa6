/** The selected range of the grid. Its corners are stored by name, so the range stays when an instance is added. */

import { useState } from "react";
import type { Schema } from "@/api/client";

export type Column = Schema<"GridColumn">;

/** The first row has no task, and shows the state of the whole instance. */
export interface Row {
  task?: string;
  /** The index in each column's `states`. */
  place: number;
}

export interface Cell {
  row: number;
  column: number;
}

interface Corner {
  task?: string;
  slot?: string;
}

export function useRange(rows: Row[], columns: Column[]) {
  const [corners, setCorners] = useState<{ anchor?: Corner; cursor?: Corner }>({});

  function find(corner?: Corner): Cell | undefined {
    const row = corner ? rows.findIndex((each) => each.task === corner.task) : -1;
    const column = columns.findIndex((each) => each.instance.slot === corner?.slot);
    return row < 0 || column < 0 ? undefined : { row, column };
  }
  const name = ({ row, column }: Cell): Corner => ({ task: rows[row]?.task, slot: columns[column]?.instance.slot });
  const [anchor, cursor] = [find(corners.anchor), find(corners.cursor)];
  const box = anchor &&
    cursor && {
      top: Math.min(anchor.row, cursor.row),
      bottom: Math.max(anchor.row, cursor.row),
      left: Math.min(anchor.column, cursor.column),
      right: Math.max(anchor.column, cursor.column),
    };

  return {
    anchor,
    cursor,
    instances: box ? columns.slice(box.left, box.right + 1).map((each) => each.instance) : [],
    /** Undefined for whole instances. */
    tasks: box?.top ? rows.slice(box.top, box.bottom + 1).flatMap((each) => each.task ?? []) : undefined,
    has: ({ row, column }: Cell) =>
      !!box && column >= box.left && column <= box.right && (box.top === 0 || (row >= box.top && row <= box.bottom)),
    /** Selects from `from` to `to`. Without `from`, only moves the cursor. */
    choose: (to: Cell, from?: Cell) => setCorners({ anchor: from && name(from), cursor: name(to) }),
    clear: () => setCorners({ cursor: corners.cursor }),
  };
}

export type Range = ReturnType<typeof useRange>;
