import { Alert, Select } from "antd";
import { useEffect, useState } from "react";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import type { GraphNode } from "@/shared/graph/types";
import { links } from "@/shared/links";
import { useSpace } from "@/shared/session";
import { StateTag } from "@/shared/states";
import { PropertyList } from "@/shared/ui/PropertyList";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { Controls, GraphWithPanel, NodePanel } from "./layout";
import { ActionButtons, asMenu, useNodeActions } from "./nodeActions";
import { useText } from "./text";
import { useGraphScope, type GraphScope } from "./useGraphScope";

type Node = Schema<"TableNode">;
type Use = Schema<"TableUse">;

const REFRESH_MS = 15_000;

const nameOf = (use: Use) => `${use.workflow}:${use.task}`;

export function TableView() {
  const [text, scope] = [useText(), useGraphScope("table")];
  const query = useGet("/lineage", { ...scope.fields, table: scope.focus }, { keep: true, everyMs: REFRESH_MS });
  const { data, dataUpdatedAt, refetch } = query;
  useEffect(() => {
    // Each request makes the server parse more SQL.
    if (data?.pending) void refetch({ cancelRefetch: false });
  }, [data?.pending, dataUpdatedAt, refetch]);
  return (
    <>
      <Controls scope={scope}>
        <TableSelect scope={scope} />
      </Controls>
      <QueryResult query={query}>
        {(graph) => (
          <>
            {graph.pending > 0 && <Alert type="info" showIcon title={text.reading(graph.pending)} />}
            {graph.unknown.length > 0 && (
              <Alert type="warning" showIcon closable title={text.unknown(graph.unknown.map(nameOf).join(", "))} />
            )}
            {graph.nodes.length > 0 && <Drawing graph={graph} scope={scope} isBusy={query.isPlaceholderData} />}
            {!graph.nodes.length && !graph.pending && <EmptyState>{text.noTables}</EmptyState>}
          </>
        )}
      </QueryResult>
    </>
  );
}

function TableSelect({ scope }: { scope: GraphScope }) {
  const text = useText();
  const [typed, setTyped] = useState("");
  const [isOpen, setOpen] = useState(false);
  const fields = { space: useSpace(), search: typed.trim() };
  const found = useGet("/lineage/tables", fields, { enabled: isOpen, keep: true, everyMs: REFRESH_MS });
  const label = (id: unknown) => {
    const [space, connection, ...name] = String(id).split("/");
    return (
      <>
        {name.join("/")} <span className="muted">{`${space} · ${connection || text.file}`}</span>
      </>
    );
  };
  return (
    <Select
      aria-label={text.findTable}
      placeholder={text.findTable}
      style={{ width: 300 }}
      allowClear
      showSearch={{ filterOption: false, onSearch: setTyped }}
      popupMatchSelectWidth={false}
      options={found.data?.map((table) => ({ value: table.id, label: label(table.id) }))}
      labelRender={({ value }) => label(value)}
      notFoundContent={found.error?.message ?? (found.isFetching ? text.loading : text.noSuchTable)}
      value={scope.focus}
      onChange={scope.startFrom}
      onOpenChange={(open) => (setOpen(open), setTyped((typed) => (open ? typed : "")))}
    />
  );
}

function Drawing({ graph, scope, isBusy }: { graph: Schema<"LineageGraph">; scope: GraphScope; isBusy: boolean }) {
  const [text, nodeActions] = [useText(), useNodeActions(scope)];

  const byId = new Map(graph.nodes.map((node) => [node.id, node]));
  const hasSpaces = new Set(graph.nodes.map((node) => node.space)).size > 1;
  const chosen = byId.get(scope.selected ?? "");

  const nodes = graph.nodes.map((node): GraphNode => ({
    id: node.id,
    title: node.name,
    subtitle: [hasSpaces && node.space, node.connection || text.file].filter(Boolean).join(" · "),
    state: node.day?.state,
    stale: node.day?.stale,
    isMain: node.id === graph.focus,
    moreBefore: node.more_up,
    moreAfter: node.more_down,
  }));
  const edges = graph.edges.map(({ source, target, tasks }) => {
    return { source, target, label: tasks.length > 1 ? `${tasks[0]} +${tasks.length - 1}` : tasks[0] };
  });

  /** A table's actions are those of the tasks that write it. */
  const groups = (use: Use) => [
    nodeActions.toOperate({ ...use, online: true }),
    nodeActions.toLook({ ...use, online: true }),
  ];
  const menu = (node: Node) => [
    ...asMenu([nodeActions.toExpand(node)]),
    ...node.writers.map((use) => {
      const [key, label] = [nameOf(use), `${text.writers} ${nameOf(use)}`];
      const children = asMenu(groups(use), key);
      return node.writers.length > 1 ? { key, label, children } : { key, label, children, type: "group" as const };
    }),
  ];

  const uses = (title: string, own: Use[], withChoices: boolean) => (
    <section className="node-list column">
      <h3>{title}</h3>
      {own.map((use) => (
        <div key={nameOf(use)} className="node-list column">
          <Link to={links.workflow(use.space, use.workflow, "code", use.task)}>{nameOf(use)}</Link>
          {withChoices && <ActionButtons nodeActions={groups(use).flat()} />}
        </div>
      ))}
      {!own.length && <div className="muted">{text.nobody}</div>}
    </section>
  );

  return (
    <>
      <GraphWithPanel
        label={text.tables}
        {...{ scope, nodes, edges, isBusy }}
        omitted={graph.omitted}
        onOpen={scope.addNeighbours}
        menu={(id) => menu(byId.get(id) as Node)}
      >
        {() =>
          chosen && (
            <NodePanel label={chosen.name} title={chosen.name} onClose={() => scope.select(null)}>
              <PropertyList
                className="node-facts"
                items={[
                  [scope.fields.date, chosen.day && <StateTag state={chosen.day.state} stale={chosen.day.stale} />],
                  [text.space, chosen.space],
                  [text.connection, chosen.connection || text.file],
                ]}
              />
              <ActionButtons nodeActions={nodeActions.toExpand(chosen)} />
              {uses(text.writers, chosen.writers, true)}
              {uses(text.readers, chosen.readers, false)}
              {chosen.more_uses > 0 && <div className="muted">{text.moreUses(chosen.more_uses)}</div>}
            </NodePanel>
          )
        }
      </GraphWithPanel>
      {nodeActions.dialog}
    </>
  );
}
