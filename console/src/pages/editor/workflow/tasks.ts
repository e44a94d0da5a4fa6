/** Reading and changing the tasks of a workflow's document. The canvas and the table share these. */

import type { Schema } from "@/api/client";
import { layOut, HEIGHT, WIDTH, type Point } from "@/shared/graph/layout";
import { child, asMap, isMap, asList, pairsOf, textOf, withChild, withKey } from "../document";
import type { YamlMap, YamlValue, Value } from "../document";

export const EDGES = ["success", "failure", "finished", "trigger"] as const;
export type Edge = (typeof EDGES)[number];
export type Edges = Map<string, Edge>;

export interface Link {
  source: string;
  target: string;
}

export function tasksOf(document: YamlMap): YamlMap {
  return asMap(child(document, "tasks"));
}

/** Returns the tasks whose name or group contains the search text. */
export function matching(document: YamlMap, search: string): [string, YamlValue][] {
  return Object.entries(tasksOf(document)).filter(([name, task]) =>
    `${name}\n${textOf(child(task, "group"))}`.toLowerCase().includes(search.toLowerCase()),
  );
}

export function typeOf(task: Value, types: string[]): string | undefined {
  return types.find((type) => child(task, type) !== undefined);
}

export function firstSettings(type: string, shapes: Schema<"FormFields">): YamlValue {
  return (shapes.displays[type]?.initial ?? "") as YamlValue;
}

export function edgesOf(after: Value): Edges {
  const edgeOf = (written: YamlValue) => (textOf(written).trim().toLowerCase() || "success") as Edge;
  return new Map(pairsOf(after).map(([source, written]) => [source, edgeOf(written)]));
}

/** Returns the value of `after`. It keeps the form of `before` if that form can express the edges. */
export function writtenEdges(edges: Edges, before: Value): Value {
  if (!edges.size) return undefined;
  if (isMap(before) || [...edges.values()].some((edge) => edge !== "success")) return Object.fromEntries(edges);
  return edges.size === 1 && !Array.isArray(before) ? [...edges.keys()][0] : [...edges.keys()];
}

export function linksOf(document: YamlMap): (Link & { edge: Edge })[] {
  const tasks = tasksOf(document);
  return Object.entries(tasks).flatMap(([target, task]) =>
    [...edgesOf(child(task, "after"))].flatMap(([source, edge]) =>
      Object.hasOwn(tasks, source) ? [{ source, target, edge }] : [],
    ),
  );
}

/** Returns the task and all tasks downstream of it. */
export function downstreamOf(document: YamlMap, name: string): Set<string> {
  const children = new Map<string, string[]>();
  for (const { source, target } of linksOf(document)) children.set(source, [...(children.get(source) ?? []), target]);
  const found = new Set([name]);
  for (const each of found) children.get(each)?.forEach((next) => found.add(next));
  return found;
}

export function positionOf(task: Value): Point | undefined {
  const written = child(task, "position");
  const [x, y] = (Array.isArray(written) ? written : [child(written, "x"), child(written, "y")]).map((each) =>
    parseFloat(textOf(each)),
  );
  return Number.isFinite(x) && Number.isFinite(y) ? ({ x, y } as Point) : undefined;
}

/** Lays out the tasks automatically, and returns the top left corner of each. */
export function laidOut(document: YamlMap): Map<string, Point> {
  const names = Object.keys(tasksOf(document));
  const indexes = new Map(names.map((name, index) => [name, index]));
  const links = linksOf(document).filter(({ source, target }) => source !== target);
  const { places } = layOut(
    names.length,
    links.map(({ source, target, edge }) => [
      indexes.get(source) ?? 0,
      indexes.get(target) ?? 0,
      edge === "success" ? 0 : 70,
    ]),
  );
  return new Map(places.map(({ x, y }, index) => [names[index] as string, { x: x - WIDTH / 2, y: y - HEIGHT / 2 }]));
}

function withTasks(document: YamlMap, change: (task: YamlValue, name: string) => Value): YamlMap {
  const changed = Object.entries(tasksOf(document)).map(([name, task]) => [name, change(task, name)]);
  return { ...document, tasks: Object.fromEntries(changed.filter(([, task]) => task !== undefined)) };
}

export function withTask(document: YamlMap, name: string, task: YamlValue): YamlMap {
  return { ...document, tasks: withChild(tasksOf(document), name, task) };
}

/** Changes a task's edges. If they stay the same, the task keeps its written form. */
function rewired(task: YamlValue, change: (edges: [string, Edge][]) => [string, Edge][]): YamlValue {
  const after = child(task, "after");
  const old = [...edgesOf(after)];
  const edges = change(old);
  return JSON.stringify(edges) === JSON.stringify(old)
    ? task
    : withChild(task, "after", writtenEdges(new Map(edges), after));
}

export function withEdge(document: YamlMap, { source, target }: Link, edge?: Edge): YamlMap {
  const change = (edges: [string, Edge][]) =>
    edge ? [...new Map(edges).set(source, edge)] : edges.filter(([name]) => name !== source);
  return withTasks(document, (task, name) => (name === target ? rewired(task, change) : task));
}

export function without(document: YamlMap, names: Set<string>): YamlMap {
  return withTasks(document, (task, name) =>
    names.has(name) ? undefined : rewired(task, (edges) => edges.filter(([source]) => !names.has(source))),
  );
}

/** Renames a task. A published name goes into `renamed_from`, which keeps the task's history and dependents. */
export function renamed(document: YamlMap, old: string, name: string, isPublished: boolean): YamlMap {
  const next = withTasks(document, (task, each) => {
    if (each !== old)
      return rewired(task, (edges) => edges.map(([source, edge]) => [source === old ? name : source, edge]));
    const former = [
      ...asList(child(task, "renamed_from")).filter((it) => it !== name && it !== old),
      ...(isPublished ? [old] : []),
    ];
    return withChild(task, "renamed_from", former.length > 1 ? former : former[0]);
  });
  return { ...next, tasks: withKey(tasksOf(next), old, name) };
}

function placed(task: YamlValue, { x, y }: Point): YamlValue {
  const [across, down] = [String(Math.round(x)), String(Math.round(y))];
  return withChild(task, "position", isMap(child(task, "position")) ? { x: across, y: down } : [across, down]);
}

export function withPositions(document: YamlMap, positions: Map<string, Point>): YamlMap {
  return withTasks(document, (task, name) => (positions.has(name) ? placed(task, positions.get(name) as Point) : task));
}

export function withoutPositions(document: YamlMap): YamlMap {
  return withTasks(document, (task) => (child(task, "position") ? withChild(task, "position", undefined) : task));
}

export function grouped(document: YamlMap, names: Set<string>, group: string): YamlMap {
  return withTasks(document, (task, name) => (names.has(name) ? withChild(task, "group", group || undefined) : task));
}

export function freeName(stem: string, taken: Set<string>): string {
  let number = 1;
  while (taken.has(`${stem}_${number}`)) number++;
  return `${stem}_${number}`;
}

/** Pastes tasks. The copies keep the edges among them, and edges from tasks that exist in this workflow. */
export function pasted(document: YamlMap, copied: YamlMap): [YamlMap, string[]] {
  const present = new Set(Object.keys(tasksOf(document)));
  const taken = new Set(present);
  const names = new Map<string, string>();
  for (const name of Object.keys(copied)) {
    names.set(name, taken.has(name) ? freeName(name.replace(/_\d+$/, ""), taken) : name);
    taken.add(names.get(name) as string);
  }
  const copies = Object.entries(copied).map(([name, task]) => {
    const position = positionOf(task);
    const copy = rewired(withChild(task, "renamed_from", undefined), (edges) =>
      edges
        .filter(([source]) => names.has(source) || present.has(source))
        .map(([source, edge]) => [names.get(source) ?? source, edge]),
    );
    return [names.get(name), position ? placed(copy, { x: position.x + 32, y: position.y + HEIGHT + 20 }) : copy];
  });
  return [{ ...document, tasks: { ...tasksOf(document), ...Object.fromEntries(copies) } }, [...names.values()]];
}
