/** The part of the graph to request, kept in the URL. */

import dayjs from "dayjs";
import { useSpace } from "@/shared/session";
import { useUrlParams } from "@/shared/useUrlParams";

export const MAX_LEVELS = 6;
export const MAX_NODES = 1000;
const MAX_EXPANSIONS = 100;

export type NodeKind = "workflow" | "table";

export function useGraphScope(subject: NodeKind) {
  const [urlParams, change] = useUrlParams();
  const focus = urlParams.get(subject) ?? undefined;
  const space = useSpace();
  const fields = {
    space: focus ? undefined : space,
    up: Number(urlParams.get("up") ?? 0),
    down: Number(urlParams.get("down") ?? 1),
    also: urlParams.getAll("also"),
    limit: urlParams.has("many") ? MAX_NODES : undefined,
    date: urlParams.get("date") ?? dayjs().subtract(1, "day").format("YYYY-MM-DD"),
  };
  const plain = { up: null, down: null, also: null, many: null };
  return {
    focus,
    fields,
    selected: urlParams.get("node"),
    inside: urlParams.get("inside"),
    isExpanded: Object.keys(plain).some((name) => urlParams.has(name)),
    change,
    select: (node: string | null) => change({ node }),
    startFrom: (id: string | undefined) => change({ ...plain, [subject]: id, node: null }),
    collapse: () => change(plain),
    addNeighbours: (id: string) =>
      change({ also: [...new Set([...fields.also, id])].slice(0, MAX_EXPANSIONS), node: id }),
    /** Expanding another node makes it the focus, which removes the branches that do not pass through it. */
    expand: (id: string, side: "up" | "down") =>
      change({ ...(id !== focus && { ...plain, [subject]: id, down: 0 }), [side]: MAX_LEVELS, node: id }),
  };
}

export type GraphScope = ReturnType<typeof useGraphScope>;
