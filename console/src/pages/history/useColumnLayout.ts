/** The columns that a list can have, and those that the user has chosen. */

import type { ReactNode } from "react";
import { post, type Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { useAction } from "@/shared/useAction";

export interface Column<Row> {
  key: string;
  title: string;
  /** The name in the column chooser, if the title alone is unclear. */
  name?: string;
  show: (row: Row) => ReactNode;
  /** The API's `sort` value, or "" for the default order. */
  sort?: string;
  isNumber?: boolean;
}

export type Presets = Record<"usual" | "summary", string[]>;
export type ColumnLayout = ReturnType<typeof useColumnLayout>;

export function useColumnLayout(of: Schema<"LayoutRequest">["of"], presets: Presets, known: { key: string }[]) {
  const { act } = useAction();
  const stored = useGet("/me/columns", { of }, { everyMs: 60_000 });
  const own = stored.data?.columns?.filter((key) => known.some((each) => each.key === key));
  return {
    presets,
    isKnown: !stored.isPending,
    keys: own?.length ? own : presets.usual,
    async save(keys: string[]) {
      // The default is not stored, so that it can gain a column in a later release.
      const columns = keys.join() === presets.usual.join() ? null : keys;
      const isSaved = (await act(() => post("/me/columns", { of, columns }))) !== undefined;
      if (isSaved) await stored.refetch();
      return isSaved;
    },
  };
}
