import { Background, MarkerType, ReactFlow, ReactFlowProvider, SelectionMode, useReactFlow } from "@xyflow/react";
import type { Edge, NodeChangeset } from "@xyflow/react";
import { useEffect, useEffectEvent, useMemo, useState, type DragEvent } from "react";
import "@xyflow/react/dist/base.css";
import { useConditionLabels } from "@/shared/graph/Edges";
import { HEIGHT, WIDTH, type Point } from "@/shared/graph/layout";
import { ZoomControls } from "@/shared/graph/ZoomControls";
import { defineText } from "@/shared/i18n/text";
import { asBoolean, child, errorsUnder } from "../document";
import { useProject } from "../project";
import { Groups, NODE_TYPES, type TaskNode } from "./nodes";
import { downstreamOf, linksOf, tasksOf, typeOf, withEdge, withPositions, type Link } from "./tasks";
import { TaskType } from "./types";
import { usePositions } from "./usePositions";
import type { WorkflowEditorState } from "./useWorkflowEditor";
import "@/shared/graph/graph.css";

const DRAGGED = "application/x-dawnline-task";
const COLOURS = { success: "--muted", failure: "--bad", finished: "--warn", trigger: "--busy" };
const FIT = { maxZoom: 1, padding: "32px" } as const;
const SIZE = { width: WIDTH, height: HEIGHT };
const PANNING_BUTTONS = [1, 2];
const ADDING_KEYS = ["Shift", "Control", "Meta"];
const GRID: [number, number] = [8, 8];
const MANY = 200;

const useText = defineText({
  canvas: ["The tasks and their edges", "任务及其依赖关系"],
  palette: ["Types of task", "任务类型"],
  empty: [
    "Drag a type of task here. Then draw an edge from the dot on one task's right to another task.",
    "将任务类型拖到这里，再从任务右侧的圆点连线到另一个任务。",
  ],
  hint: ["Drag to select · scroll or right-drag to pan", "拖动框选 · 滚动或右键拖动平移"],
});

export function Canvas({ editor }: { editor: WorkflowEditorState }) {
  const [text, { shapes }] = [useText(), useProject()];
  return (
    <div className="editor-canvas column">
      {editor.mayEdit && (
        <div className="editor-palette" role="group" aria-label={text.palette}>
          {Object.keys(shapes.types).map((type) => (
            <button
              key={type}
              type="button"
              draggable
              onDragStart={(event) => event.dataTransfer.setData(DRAGGED, type)}
              onClick={() => editor.add(type)}
            >
              <TaskType type={type} />
            </button>
          ))}
        </div>
      )}
      <ReactFlowProvider>
        <Drawing editor={editor} />
      </ReactFlowProvider>
    </div>
  );
}

function Drawing({ editor }: { editor: WorkflowEditorState }) {
  const [text, conditions, { shapes }, flow] = [useText(), useConditionLabels(), useProject(), useReactFlow()];
  const { document, draft, selected, mayEdit, located, arranged } = editor;
  const settled = usePositions(document, arranged);
  const [dragged, setDragged] = useState(new Map<string, Point>());
  const [fitsAtFirst] = useState(settled.size > 0);
  const places = useMemo(() => new Map([...settled, ...dragged]), [settled, dragged]);
  const [tasks, errors] = [tasksOf(document), errorsUnder(editor.errors, "tasks")];
  const [kept] = useState(new Map<string, [string, TaskNode]>());

  const nodes = Object.entries(tasks).map(([name, task]): TaskNode => {
    const type = typeOf(task, Object.keys(shapes.types));
    const data = {
      name,
      type,
      problems: errorsUnder(errors, name).length,
      isOff: !!asBoolean(child(task, "disabled")),
    };
    const node = { id: name, data, position: places.get(name) as Point, selected: selected.has(name), ariaLabel: name };
    // Reuse an unchanged node's object, so that React Flow does not render the node again.
    const signature = JSON.stringify(node);
    if (kept.get(name)?.[0] !== signature)
      kept.set(name, [signature, { ...node, type: "task", ...SIZE, measured: SIZE }]);
    return kept.get(name)?.[1] as TaskNode;
  });
  const { source: from, target: to } = editor.link ?? {};
  const edges = useMemo(
    () =>
      linksOf(document).map(({ source, target, edge }): Edge => ({
        id: JSON.stringify([source, target]),
        source,
        target,
        className: `edge-${edge}`,
        selected: source === from && target === to,
        label: edge === "success" ? undefined : conditions[edge],
        ariaLabel: `${source} → ${target}: ${conditions[edge]}`,
        markerEnd: {
          type: MarkerType.ArrowClosed,
          color: `var(${COLOURS[edge]})`,
          markerUnits: "userSpaceOnUse",
          width: 20,
          height: 20,
        },
      })),
    [document, conditions, from, to],
  );

  function onNodesChange(changeset: NodeChangeset<TaskNode>) {
    const changes = [...changeset];
    const [chosen, moving, moved] = [new Set(selected), new Map<string, Point>(), new Map<string, Point>()];
    for (const change of changes) {
      if (change.type === "select") chosen[change.selected ? "add" : "delete"](change.id);
      if (change.type === "position" && change.position)
        (change.dragging ? moving : moved).set(change.id, change.position);
    }
    if (changes.some(({ type }) => type === "select")) editor.select(chosen);
    if (moving.size || moved.size) setDragged(moving);
    if (moved.size) draft.edit((old) => withPositions(old, moved));
  }

  function onDrop(event: DragEvent) {
    const type = event.dataTransfer.getData(DRAGGED);
    const { x, y } = flow.screenToFlowPosition({ x: event.clientX, y: event.clientY });
    event.preventDefault();
    if (type) editor.add(type, { x: x - WIDTH / 2, y: y - HEIGHT / 2 });
  }

  const mayLink = ({ source, target }: Link) => !downstreamOf(document, target).has(source);
  const link = ({ source, target }: Link) => {
    const isThere = edges.some((edge) => edge.source === source && edge.target === target);
    if (!isThere) draft.edit((old) => withEdge(old, { source, target }, "success"));
    editor.selectLink({ source, target });
  };

  const show = useEffectEvent((name: string) => {
    const place = places.get(name);
    if (place) void flow.setCenter(place.x + WIDTH / 2, place.y + HEIGHT / 2, { zoom: Math.max(flow.getZoom(), 0.8) });
  });
  useEffect(() => located && show(located.name), [located]);
  const fit = useEffectEvent(() => void flow.fitView(FIT));
  useEffect(() => (arranged ? fit() : undefined), [arranged]);

  return (
    <div className="graph" onDragOver={(event) => event.preventDefault()} onDrop={onDrop}>
      <ReactFlow
        aria-label={text.canvas}
        {...{ nodes, edges, onNodesChange }}
        nodeTypes={NODE_TYPES}
        fitView={fitsAtFirst}
        fitViewOptions={FIT}
        minZoom={0.05}
        onlyRenderVisibleElements={nodes.length > MANY}
        snapToGrid
        snapGrid={GRID}
        selectionOnDrag
        selectionMode={SelectionMode.Partial}
        multiSelectionKeyCode={ADDING_KEYS}
        selectionKeyCode={null}
        deleteKeyCode={null}
        panOnDrag={PANNING_BUTTONS}
        panOnScroll
        zoomOnDoubleClick={false}
        nodesDraggable={mayEdit}
        nodesConnectable={mayEdit}
        edgesFocusable={false}
        isValidConnection={mayLink}
        onConnect={link}
        onEdgeClick={(_, edge) => editor.selectLink({ source: edge.source, target: edge.target })}
        onPaneClick={() => editor.selectLink(undefined)}
        proOptions={{ hideAttribution: true }}
      >
        <Background gap={16} color="var(--line)" />
        <Groups tasks={tasks} places={places} onSelect={editor.select} />
      </ReactFlow>
      <ZoomControls zoomIn={flow.zoomIn} zoomOut={flow.zoomOut} fit={() => flow.fitView(FIT)} />
      <span className={nodes.length ? "graph-legend" : "editor-empty"}>{nodes.length ? text.hint : text.empty}</span>
    </div>
  );
}
