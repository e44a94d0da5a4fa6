import type { Line } from "./Edges";
import type { Point } from "./layout";

/** Returns the node that a key moves to, or undefined for other keys. Left and right follow an edge if possible. */
export function nodeAfterKey(key: string, from: number, places: Point[], lines: Line[]): number | undefined {
  const here = places[from] as Point;
  const nearest = (nodes: number[]) => {
    const distance = (node: number) => {
      const { x, y } = places[node] as Point;
      return Math.abs(x - here.x) * 4 + Math.abs(y - here.y);
    };
    return nodes.length ? nodes.reduce((best, node) => (distance(node) < distance(best) ? node : best)) : undefined;
  };
  const towards = (axis: "x" | "y", sign: number) =>
    nearest(places.flatMap((place, node) => ((place[axis] - here[axis]) * sign > 1 ? [node] : []))) ?? from;
  switch (key) {
    case "ArrowRight":
      return nearest(lines.filter((line) => line.source === from).map((line) => line.target)) ?? towards("x", 1);
    case "ArrowLeft":
      return nearest(lines.filter((line) => line.target === from).map((line) => line.source)) ?? towards("x", -1);
    case "ArrowDown":
      return towards("y", 1);
    case "ArrowUp":
      return towards("y", -1);
    case "Home":
      return 0;
    case "End":
      return places.length - 1;
  }
}
