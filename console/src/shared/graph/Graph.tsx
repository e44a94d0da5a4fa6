import { ReactFlow, ReactFlowProvider, ViewportPortal } from "@xyflow/react";
import { Dropdown, type MenuProps } from "antd";
import { useEffect, useEffectEvent, useId, useMemo, useRef, useState } from "react";
import type { KeyboardEvent, MouseEvent, SyntheticEvent } from "react";
import "@xyflow/react/dist/base.css";
import { useResize } from "../hooks";
import { defineText } from "../i18n/text";
import { Edges, Labels, Legend, shortLabel, type Line } from "./Edges";
import { nodeAfterKey } from "./keyboard";
import { layOut, type Point, type Route } from "./layout";
import { NodeBox } from "./NodeBox";
import type { Condition, GraphEdge, GraphNode } from "./types";
import { MIN_ZOOM, useViewport } from "./useViewport";
import { ZoomControls } from "./ZoomControls";
import "./graph.css";

const MANY_EDGES = 300;

const useText = defineText({
  keys: [
    "Arrow keys move between nodes and Enter selects one. Plus and minus zoom, and 0 resets the view.",
    "方向键在节点间移动，回车键选中节点；加号、减号缩放，0 重置视图。",
  ],
});

interface GraphProps {
  /** The name for screen readers. */
  label: string;
  /** The lists need no memoizing: the layout is recomputed only when the ids or the edges change. */
  nodes: GraphNode[];
  edges: GraphEdge[];
  selected?: string | null;
  onSelect?: (id: string) => void;
  /** A node to scroll into view. Pass a new object to scroll to the same node again. */
  locate?: string | { id: string } | null;
  /** On a double click. */
  onOpen?: (id: string) => void;
  /** A node's context menu. */
  menu?: (id: string) => MenuProps["items"];
  height?: number | string;
}

export function Graph(props: GraphProps) {
  return (
    <ReactFlowProvider>
      <Canvas {...props} />
    </ReactFlowProvider>
  );
}

function useDrawing(nodes: GraphNode[], edges: GraphEdge[]) {
  const indexes = new Map(nodes.map((node, index) => [node.id, index]));
  const links = edges
    .filter(({ source, target }) => source !== target && indexes.has(source) && indexes.has(target))
    .map((edge) => [indexes.get(edge.source), indexes.get(edge.target), edge.condition, shortLabel(edge.label)]);
  // Compare the structure as text, so that a change of states does not recompute the layout.
  const shape = JSON.stringify([nodes.map((node) => node.id), links]);
  const drawing = useMemo(() => {
    const [ids, links] = JSON.parse(shape) as [string[], [number, number, Condition | null, string][]];
    const width = (label: string) => new TextEncoder().encode(label).length * 6;
    const layout = layOut(
      ids.length,
      links.map(([source, target, , label]) => [source, target, width(label)]),
    );
    const lines = links.map(([source, target, condition, label], index): Line => {
      return { ...(layout.routes[index] as Route), source, target, condition: condition ?? "success", label };
    });
    return { layout, lines };
  }, [shape]);
  return { ...drawing, indexes };
}

function Canvas({ label, nodes, edges, selected, onSelect, locate, onOpen, menu, height = 520 }: GraphProps) {
  const text = useText();
  const hint = useId();
  const frame = useRef<HTMLDivElement>(null);
  const { layout, lines, indexes } = useDrawing(nodes, edges);
  const viewport = useViewport(frame, layout);
  const [isReady, setReady] = useState(false);
  const [hasSize, setHasSize] = useState(false);
  const [focused, setFocused] = useState<string>();
  const [opened, setOpened] = useState<Point & { id: string }>();

  const indexOf = (id: string | null | undefined) => (id == null ? undefined : indexes.get(id));
  const chosen = indexOf(selected);
  const located = indexOf(typeof locate === "string" ? locate : locate?.id);
  const main = indexOf(nodes.find((node) => node.isMain)?.id);
  const home = located ?? chosen ?? main ?? indexOf(nodes.find((node) => node.state === "failed")?.id) ?? 0;
  const tabStop = indexOf(focused) ?? home;
  const ownLines = useMemo(
    () => lines.filter((line) => [line.source, line.target].includes(chosen ?? -1)),
    [lines, chosen],
  );

  const reset = () => viewport.reset(layout.places[home]);
  useResize(frame, ({ width }) => {
    // In a dialog or a tab, the graph has no size at first.
    if (!width) return;
    setHasSize(true);
    if (viewport.isUntouched()) reset();
  });

  const showNew = useEffectEvent(reset);
  const showLocated = useEffectEvent(() => located !== undefined && viewport.locate(layout.places[located] as Point));
  useEffect(() => {
    if (isReady && hasSize) showNew();
  }, [isReady, hasSize, layout]);
  useEffect(() => {
    if (isReady && hasSize) showLocated();
  }, [isReady, hasSize, locate]);

  const focus = (index: number | undefined) =>
    frame.current?.querySelector<HTMLElement>(`[data-index="${index}"]`)?.focus({ preventScroll: true });

  function onNode<E extends SyntheticEvent>(handle: (id: string, event: E, box: HTMLElement) => void) {
    return (event: E) => {
      const box = (event.target as Element).closest<HTMLElement>(".graph-node");
      if (box) handle(box.dataset.id as string, event, box);
    };
  }

  const onFocus = onNode((id, _, box) => {
    setFocused(id);
    // Scroll only for keyboard focus. Scrolling under a pressed mouse button would lose the click.
    if (box.matches(":focus-visible")) viewport.reveal(layout.places[indexOf(id) as number] as Point);
  });

  const onKeyDown = onNode((id, event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const move = { "+": viewport.zoomIn, "=": viewport.zoomIn, "-": viewport.zoomOut, "0": reset }[event.key];
    const next = nodeAfterKey(event.key, indexOf(id) as number, layout.places, lines);
    if (move || next !== undefined) event.preventDefault();
    if (move) move();
    else focus(next);
  });

  const onContextMenu = onNode((id, event: MouseEvent) => {
    if (!menu) return;
    event.preventDefault();
    const { left, top } = (frame.current as HTMLDivElement).getBoundingClientRect();
    setOpened({ id, x: event.clientX - left, y: event.clientY - top });
  });

  function closeMenu() {
    focus(indexOf(opened?.id));
    setOpened(undefined);
  }

  return (
    <div ref={frame} className="graph" style={{ height }} role="group" aria-label={label} aria-describedby={hint}>
      <span id={hint} hidden>
        {text.keys}
      </span>
      <ReactFlow
        aria-label={label}
        minZoom={MIN_ZOOM}
        maxZoom={2}
        zoomOnDoubleClick={false}
        disableKeyboardA11y
        deleteKeyCode={null}
        selectionKeyCode={null}
        panActivationKeyCode={null}
        proOptions={{ hideAttribution: true }}
        onInit={() => setReady(true)}
      >
        <ViewportPortal>
          <div
            onClick={onNode((id) => onSelect?.(id))}
            onDoubleClick={onNode((id) => onOpen?.(id))}
            {...{ onFocus, onKeyDown, onContextMenu }}
          >
            <Edges lines={lines} className={lines.length > MANY_EDGES ? "faint" : ""} />
            <Edges lines={ownLines} className="chosen" />
            <Labels lines={lines} chosen={ownLines} />
            {nodes.map((node, index) => (
              <NodeBox
                key={node.id}
                {...node}
                {...(layout.places[index] as Point)}
                index={index}
                isSelected={index === chosen}
                isTabStop={index === tabStop}
              />
            ))}
          </div>
        </ViewportPortal>
      </ReactFlow>
      <ZoomControls {...viewport} reset={reset} />
      <Legend lines={lines} />
      {opened && indexes.has(opened.id) && (
        <Dropdown
          key={`${opened.x} ${opened.y}`}
          open
          autoFocus
          trigger={["click"]}
          menu={{ items: menu?.(opened.id) }}
          onOpenChange={closeMenu}
        >
          <span className="graph-anchor" style={{ left: opened.x, top: opened.y }} />
        </Dropdown>
      )}
    </div>
  );
}
