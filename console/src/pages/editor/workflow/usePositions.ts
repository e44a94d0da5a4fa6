/** The positions of tasks on the canvas. An automatic position stays fixed while the page is open. */

import { useMemo, useState } from "react";
import { HEIGHT, WIDTH, type Point } from "@/shared/graph/layout";
import type { YamlMap } from "../document";
import { laidOut, positionOf, tasksOf } from "./tasks";

const GAP = 12;

export function usePositions(document: YamlMap, arranged: number): Map<string, Point> {
  const [memory] = useState(() => ({ arranged, given: new Map<string, Point>() }));
  return useMemo(() => {
    if (memory.arranged !== arranged) Object.assign(memory, { arranged, given: new Map() });
    const tasks = Object.entries(tasksOf(document));
    const places = new Map<string, Point>();
    for (const [name, task] of tasks) {
      const place = positionOf(task) ?? memory.given.get(name);
      if (place) places.set(name, place);
    }
    if (places.size === tasks.length) return places;
    const taken = [...places.values()];
    for (const [name, place] of laidOut(document)) {
      if (places.has(name)) continue;
      const free = { ...place };
      while (taken.some(({ x, y }) => Math.abs(x - free.x) < WIDTH + GAP && Math.abs(y - free.y) < HEIGHT + GAP)) {
        free.y += HEIGHT + GAP + 2;
      }
      taken.push(free);
      places.set(name, free);
      memory.given.set(name, free);
    }
    return places;
  }, [document, arranged, memory]);
}
