/** A quick layering of a graph of any size. Nothing recurses, so a long chain cannot overflow the stack. */

type Ends = readonly [source: number, target: number, ...unknown[]];

/** Puts each node to the right of its upstream nodes, and sorts each column to keep neighbours close. */
export function columnsOf(nodes: number[], links: Ends[]): number[][] {
  const all = new Map(nodes.map((id) => [id, { id, before: [], after: [], waits: 0, column: 0, row: 0 } as Node]));
  for (const [from, to] of links) {
    const [source, target] = [all.get(from) as Node, all.get(to) as Node];
    source.after.push(target);
    target.before.push(source);
    target.waits += 1;
  }

  const placed = new Set([...all.values()].filter((node) => !node.waits));
  const columns: Node[][] = [];
  const rest = all.values();
  const placeOneOfCycle = () => {
    for (let next = rest.next(); !next.done; next = rest.next()) {
      if (!placed.has(next.value)) return placed.add(next.value);
    }
  };
  if (!placed.size) placeOneOfCycle();
  let visited = 0;
  // A set's iterator also visits the nodes that are added during the loop.
  for (const node of placed) {
    (columns[node.column] ??= []).push(node);
    for (const next of node.after) {
      if (placed.has(next)) continue;
      next.column = Math.max(next.column, node.column + 1);
      if (!--next.waits) placed.add(next);
    }
    if (++visited === placed.size) placeOneOfCycle();
  }

  for (const column of columns) arrange(column, "before");
  for (const column of [...columns].reverse()) arrange(column, "after");
  for (const column of columns) arrange(column, "before");
  return columns.map((column) => column.map((node) => node.id));
}

interface Node {
  id: number;
  before: Node[];
  after: Node[];
  waits: number;
  column: number;
  row: number;
}

function arrange(column: Node[], side: "before" | "after"): void {
  for (const node of column) {
    if (node[side].length) node.row = node[side].reduce((sum, other) => sum + other.row, 0) / node[side].length;
  }
  column.sort((one, other) => one.row - other.row);
  column.forEach((node, index) => (node.row = index - column.length / 2));
}
