import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import type { GraphEdge, GraphNode } from "@/shared/graph/types";
import { links } from "@/shared/links";
import { StateTag, useStateLabels, type State } from "@/shared/states";
import { PropertyList } from "@/shared/ui/PropertyList";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { WorkflowSelect } from "@/shared/workflows/WorkflowSelect";
import { Controls, GraphWithPanel, NodePanel } from "./layout";
import { ActionButtons, asMenu, useNodeActions } from "./nodeActions";
import { TaskGraphDialog } from "./TaskGraphDialog";
import { useText } from "./text";
import { useGraphScope, type GraphScope } from "./useGraphScope";

type Node = Schema<"WorkflowNode">;
type Edge = Schema<"WorkflowEdge">;

const MAX_LISTED = 12;

const detail = (edge: Edge) => [edge.task, edge.offset, edge.dataset].filter(Boolean).join(" ");

export function WorkflowView() {
  const [text, scope] = [useText(), useGraphScope("workflow")];
  const query = useGet("/graph", { ...scope.fields, workflow: scope.focus }, { keep: true });
  return (
    <>
      <Controls scope={scope}>
        <WorkflowSelect
          label={text.findWorkflow}
          value={scope.focus}
          onChange={scope.startFrom}
          style={{ width: 300 }}
        />
      </Controls>
      <QueryResult query={query}>
        {(graph) =>
          graph.nodes.length ? (
            <Drawing graph={graph} scope={scope} isBusy={query.isPlaceholderData} />
          ) : (
            <EmptyState>{text.noWorkflows}</EmptyState>
          )
        }
      </QueryResult>
      {scope.inside && <TaskGraphDialog workflow={scope.inside} scope={scope} />}
    </>
  );
}

function Drawing({ graph, scope, isBusy }: { graph: Schema<"WorkflowGraph">; scope: GraphScope; isBusy: boolean }) {
  const [text, states, nodeActions] = [useText(), useStateLabels(), useNodeActions(scope)];

  const byId = new Map(graph.nodes.map((node) => [node.id, node]));
  const hasSpaces = new Set(graph.nodes.map((node) => node.space)).size > 1;
  const chosen = byId.get(scope.selected ?? "");
  const open = (inside: string) => scope.change({ inside });

  const nodes = graph.nodes.map((node): GraphNode => {
    const total = Object.values(node.day?.counts ?? {}).reduce((sum, count) => sum + count, 0);
    const share = node.day && total > 1 && `${node.day.counts[node.day.state]}/${total}`;
    return {
      id: node.id,
      title: node.name,
      subtitle: [share, !node.day && text.noInstance, hasSpaces ? node.space : node.schedule]
        .filter(Boolean)
        .join(" · "),
      state: node.day?.state,
      stale: node.day?.stale,
      badge: !node.online ? text.offline : node.frozen && node.day?.state !== "frozen" ? states.frozen : undefined,
      isMain: node.id === graph.focus,
      moreBefore: node.more_up,
      moreAfter: node.more_down,
    };
  });
  const edges = graph.edges.map((edge): GraphEdge => {
    const { source, target, kind } = edge;
    return { source, target, condition: byId.get(source)?.online ? kind : "cut", label: detail(edge) };
  });

  function groups(node: Node) {
    const work = { ...node, workflow: node.name };
    const inside = { label: text.inside, onClick: () => open(node.id) };
    return [[...nodeActions.toExpand(node), inside], nodeActions.toOperate(work), nodeActions.toLook(work)];
  }

  function neighbours(node: Node, side: "source" | "target", show: (id: string) => void) {
    const [title, hidden] = side === "source" ? [text.needs, node.more_up] : [text.neededBy, node.more_down];
    const own = graph.edges.filter((edge) => edge[side === "source" ? "target" : "source"] === node.id);
    const rest = own.length - MAX_LISTED;
    return (
      own.length + hidden > 0 && (
        <section className="node-list column">
          <h3>{title}</h3>
          {own.slice(0, MAX_LISTED).map((edge, place) => (
            <div key={place}>
              <button className="text-button" onClick={() => show(edge[side])}>
                {edge[side]}
              </button>{" "}
              <span className="muted">{detail(edge)}</span>
            </div>
          ))}
          {rest > 0 && <div className="muted">+{rest}</div>}
          {hidden > 0 && <div className="muted">{text.notDrawn(hidden)}</div>}
        </section>
      )
    );
  }

  return (
    <>
      <GraphWithPanel
        label={text.workflows}
        {...{ scope, nodes, edges, isBusy }}
        omitted={graph.omitted}
        onOpen={open}
        menu={(id) => asMenu(groups(byId.get(id) as Node))}
      >
        {(show) =>
          chosen && (
            <NodePanel
              label={chosen.id}
              title={<Link to={links.workflow(chosen.space, chosen.name)}>{chosen.name}</Link>}
              onClose={() => scope.select(null)}
            >
              {chosen.description && <div className="lines muted">{chosen.description}</div>}
              <PropertyList
                className="node-facts"
                items={[
                  [scope.fields.date, chosen.day ? <Counts day={chosen.day} /> : text.noInstance],
                  [text.space, chosen.space],
                  [text.schedule, chosen.schedule ?? text.manual],
                  [text.owner, chosen.owner],
                  [text.tasks, chosen.tasks],
                ]}
              />
              {groups(chosen).map(
                (group, place) => group.length > 0 && <ActionButtons key={place} nodeActions={group} />,
              )}
              {neighbours(chosen, "source", show)}
              {neighbours(chosen, "target", show)}
            </NodePanel>
          )
        }
      </GraphWithPanel>
      {nodeActions.dialog}
    </>
  );
}

function Counts({ day }: { day: Schema<"DayState"> }) {
  const counts = Object.entries(day.counts);
  return (
    <span className="toolbar">
      {counts.map(([state, count]) => (
        <span key={state}>
          <StateTag state={state as State} /> {(count > 1 || counts.length > 1) && count}
        </span>
      ))}
      {day.stale && <StateTag state="stale" />}
    </span>
  );
}
