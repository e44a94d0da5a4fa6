/** Lays out a graph from left to right. */

import dagre from "@dagrejs/dagre";
import { columnsOf } from "./columns";

export const WIDTH = 208;
export const HEIGHT = 52;
const STEP_X = WIDTH + 64;
const STEP_Y = HEIGHT + 14;

/** Dagre takes seconds over a thousand nodes in layers. Its work grows with the columns that edges cross. */
const MAX_FOR_DAGRE = 400;
const TALLEST_FOR_DAGRE = 24;
const SHORTEST_FOLD = 16;

export interface Point {
  x: number;
  y: number;
}

/** The indexes of two nodes, and the width of the edge's label. */
export type Link = [source: number, target: number, labelWidth: number];

export interface Route {
  path: string;
  head: string;
  middle: Point;
}

export interface Layout {
  /** The centre of each node. */
  places: Point[];
  routes: Route[];
  width: number;
  height: number;
}

export function layOut(count: number, links: Link[]): Layout {
  const linked = new Set(links.flatMap(([source, target]) => [source, target]));
  const columns = columnsOf(
    [...linked].sort((one, other) => one - other),
    links,
  );
  const columnOf = new Map(columns.flatMap((column, index) => column.map((node) => [node, index] as const)));
  const span = ([source, target]: Link) => Math.abs((columnOf.get(target) ?? 0) - (columnOf.get(source) ?? 0));
  const isSmall =
    links.reduce((sum, link) => sum + span(link), linked.size) <= MAX_FOR_DAGRE &&
    columns.length <= SHORTEST_FOLD &&
    columns.every((column) => column.length <= TALLEST_FOR_DAGRE);

  const places = new Array<Point>(count);
  const bends = isSmall ? placeWithDagre(columns.flat(), links, places) : placeInBands(columns, places);
  const alone = Array.from(places.keys()).filter((node) => !linked.has(node));
  placeBelow(alone, places, extent([...places, ...bends.flat()]));
  const routes = links.map(([source, target], index) =>
    route(places[source] as Point, places[target] as Point, bends[index] ?? []),
  );
  return { places, routes, ...extent([...places, ...bends.flat()]) };
}

function extent(points: (Point | undefined)[]) {
  let [width, height] = [0, 0];
  for (const point of points) {
    if (point) [width, height] = [Math.max(width, point.x + WIDTH / 2), Math.max(height, point.y + HEIGHT / 2)];
  }
  return { width, height };
}

/** Returns the points that each edge passes. */
function placeWithDagre(nodes: number[], links: Link[], places: Point[]): Point[][] {
  if (!nodes.length) return [];
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ rankdir: "LR", nodesep: STEP_Y - HEIGHT, ranksep: 56, edgesep: 12 });
  for (const node of nodes) graph.setNode(String(node), { width: WIDTH, height: HEIGHT });
  const names = links.map(([source, target, width], index) => {
    const name = { v: String(source), w: String(target), name: String(index) };
    graph.setEdge(name, { width, height: width ? 16 : 0, labelpos: "c" });
    return name;
  });
  dagre.layout(graph);
  for (const node of nodes) {
    const { x, y } = graph.node(String(node)) as Point;
    places[node] = { x, y };
  }
  return names.map((name) => {
    const { points, width } = graph.edge(name) as { points: Point[]; width: number };
    // Between adjacent columns a single curve is smoother, unless the edge must pass through its label.
    return points.length > 3 || width ? points.slice(1, -1) : [];
  });
}

/** Splits tall columns and wraps long rows of columns, so that the graph has about the shape of a screen. */
function placeInBands(columns: number[][], places: Point[]): Point[][] {
  const count = columns.reduce((sum, column) => sum + column.length, 0);
  const most = Math.max(TALLEST_FOR_DAGRE, Math.ceil(Math.sqrt(count * 2.5)));
  const split = columns.flatMap((column) => {
    const size = Math.ceil(column.length / Math.ceil(column.length / most));
    return Array.from({ length: Math.ceil(column.length / size) }, (_, at) => column.slice(at * size, (at + 1) * size));
  });
  const tallest = (some: number[][]) => some.reduce((rows, column) => Math.max(rows, column.length), 0);
  const fold = Math.max(SHORTEST_FOLD, Math.ceil(Math.sqrt(split.length * tallest(split))));
  let top = 0;
  for (let start = 0; start < split.length; start += fold) {
    const band = split.slice(start, start + fold);
    const rows = tallest(band);
    // Align the rows, so that a long edge passes between nodes and never seems to start at one.
    band.forEach((column, x) =>
      column.forEach((node, y) => {
        places[node] = {
          x: x * STEP_X + WIDTH / 2,
          y: top + (y + ((rows - column.length) >> 1)) * STEP_Y + HEIGHT / 2,
        };
      }),
    );
    top += rows * STEP_Y + HEIGHT;
  }
  return [];
}

/** Places nodes without edges in rows below the graph. */
function placeBelow(nodes: number[], places: Point[], { width, height }: { width: number; height: number }): void {
  const step = WIDTH + 16;
  const across = Math.max(Math.floor((width + 16) / step), Math.ceil(Math.sqrt(nodes.length / 2)));
  const top = height && height + 36;
  nodes.forEach((node, index) => {
    places[node] = {
      x: (index % across) * step + WIDTH / 2,
      y: top + Math.floor(index / across) * STEP_Y + HEIGHT / 2,
    };
  });
}

function route(source: Point, target: Point, bends: Point[]): Route {
  const start = { x: source.x + WIDTH / 2, y: source.y };
  const end = { x: target.x - WIDTH / 2 - 7, y: target.y };
  const head = `M${end.x},${end.y - 4}l7,4l-7,4z`;
  if (end.x < start.x || (!bends.length && end.x - start.x > STEP_X)) {
    // An edge that skips columns, wraps to the next band or closes a cycle runs between the rows.
    const y = end.y + (end.y > start.y ? -1 : 1) * (HEIGHT / 2 + 7);
    const path = `M${start.x},${start.y}h14V${y}H${end.x - 10}V${end.y}h10`;
    return { path, head, middle: { x: (start.x + end.x) / 2, y } };
  }
  let [path, from] = [`M${start.x},${start.y}`, start];
  for (const to of [...bends, end]) {
    const x = (from.x + to.x) / 2;
    path += `C${x},${from.y} ${x},${to.y} ${to.x},${to.y}`;
    from = to;
  }
  return { path, head, middle: bends[bends.length >> 1] ?? { x: (start.x + end.x) / 2, y: (start.y + end.y) / 2 } };
}
