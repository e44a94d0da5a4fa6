/** Pans and zooms a graph. */

import { useReactFlow } from "@xyflow/react";
import { useRef, type RefObject } from "react";
import { HEIGHT, WIDTH, type Layout, type Point } from "./layout";

export const MIN_ZOOM = 0.02;
const LEGIBLE = 0.55;
const CLOSE = 0.85;
const MARGIN = 44;

export function useViewport(frame: RefObject<HTMLElement | null>, layout: Layout) {
  const flow = useReactFlow();
  const shown = useRef({ x: 0, y: 0, zoom: 0 });
  const size = () => ({ width: frame.current?.clientWidth ?? 0, height: frame.current?.clientHeight ?? 0 });

  function zoomOfWhole(): number {
    const { width, height } = size();
    return Math.max(MIN_ZOOM, Math.min(1, (width - 2 * MARGIN) / layout.width, (height - 2 * MARGIN) / layout.height));
  }

  /** Centres a point as far as possible without leaving one side of the frame empty. */
  function show(point: Point, zoom: number): void {
    const offset = (room: number, whole: number, at: number) =>
      whole * zoom <= room - 2 * MARGIN
        ? (room - whole * zoom) / 2
        : Math.min(MARGIN, Math.max(room - MARGIN - whole * zoom, room / 2 - at * zoom));
    const { width, height } = size();
    shown.current = { x: offset(width, layout.width, point.x), y: offset(height, layout.height, point.y), zoom };
    void flow.setViewport(shown.current);
  }

  const fit = () => show({ x: layout.width / 2, y: layout.height / 2 }, zoomOfWhole());
  const locate = (point: Point) => show(point, flow.getZoom() < LEGIBLE ? CLOSE : flow.getZoom());

  return {
    fit,
    locate,
    /** Whether the user has not panned or zoomed since the last `show`. */
    isUntouched: () => flow.getViewport().x === shown.current.x && flow.getZoom() === shown.current.zoom,
    zoomIn: () => void flow.zoomTo(flow.getZoom() * 1.4),
    zoomOut: () => void flow.zoomTo(flow.getZoom() / 1.4),
    /** Shows the whole graph if it is legible at that size, and otherwise the area around a node. */
    reset: (point?: Point) => (point && zoomOfWhole() < LEGIBLE ? show(point, CLOSE) : fit()),
    /** Pans to a node only if it is out of view. */
    reveal(point: Point) {
      const { x, y, zoom } = flow.getViewport();
      const fits = (at: number, half: number, room: number) => at >= half * zoom && at <= room - half * zoom;
      const { width, height } = size();
      if (!fits(point.x * zoom + x, WIDTH / 2, width) || !fits(point.y * zoom + y, HEIGHT / 2, height)) locate(point);
    },
  };
}
