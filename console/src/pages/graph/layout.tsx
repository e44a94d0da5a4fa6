/** The layout that the workflow view and the table view share. */

import { CloseOutlined } from "@ant-design/icons";
import { Alert, Button, Select } from "antd";
import { useState, type ComponentProps, type ReactNode } from "react";
import { DateFilter } from "@/shared/dates/DateFilter";
import { Graph } from "@/shared/graph/Graph";
import { SmallIconButton } from "@/shared/ui/buttons";
import { Overview } from "./Overview";
import { useText } from "./text";
import { MAX_LEVELS, MAX_NODES, type GraphScope } from "./useGraphScope";

/** The graph's toolbar. `children` selects the node to start from. */
export function Controls({ scope, children }: { scope: GraphScope; children: ReactNode }) {
  const text = useText();
  const levels = Array.from({ length: MAX_LEVELS + 1 }, (_, value) => ({ value, label: text.levels(value) }));
  return (
    <div className="toolbar">
      {children}
      {scope.focus &&
        (["up", "down"] as const).map((side) => (
          <Select
            key={side}
            aria-label={text[side]}
            prefix={<span className="muted">{text[side]}</span>}
            popupMatchSelectWidth={false}
            options={levels}
            value={scope.fields[side]}
            onChange={(count) => scope.change({ [side]: count })}
          />
        ))}
      <DateFilter
        style={{ width: 240 }}
        label={text.bizdate}
        prefix={<span className="muted nowrap">{text.bizdate}</span>}
        allowClear={false}
        value={scope.fields.date}
        onChange={(date) => scope.change({ date })}
      />
      {scope.isExpanded && <Button onClick={scope.collapse}>{text.collapse}</Button>}
    </div>
  );
}

function NodeLimitAlert({ scope, shown, omitted }: { scope: GraphScope; shown: number; omitted: number }) {
  const text = useText();
  const more = shown < MAX_NODES && (
    <Button size="small" onClick={() => scope.change({ many: true })}>
      {text.showUpTo(MAX_NODES)}
    </Button>
  );
  return omitted > 0 && <Alert type="warning" showIcon title={text.bounded(shown, omitted)} action={more} />;
}

interface NodePanelProps {
  title: ReactNode;
  label: string;
  onClose: () => void;
  children: ReactNode;
}

export function NodePanel({ title, label, onClose, children }: NodePanelProps) {
  const text = useText();
  return (
    <aside className="panel stack node-side" aria-label={label}>
      <div className="node-head">
        <h2>{title}</h2>
        <SmallIconButton label={text.close} icon={<CloseOutlined />} onClick={onClose} />
      </div>
      {children}
    </aside>
  );
}

interface GraphWithPanelProps extends Pick<
  ComponentProps<typeof Graph>,
  "label" | "nodes" | "edges" | "onOpen" | "menu"
> {
  scope: GraphScope;
  omitted: number;
  isBusy: boolean;
  /** Returns the selected node's panel, if a node is selected. `show` selects another node and brings it into view. */
  children: (show: (id: string) => void) => ReactNode;
}

/** The graph, and beside it the panel of the selected node or an overview. */
export function GraphWithPanel({ scope, omitted, isBusy, children, ...graph }: GraphWithPanelProps) {
  const [locate, setLocate] = useState<{ id: string }>();
  function show(id: string) {
    scope.select(id);
    setLocate({ id });
  }
  return (
    <>
      <NodeLimitAlert scope={scope} shown={graph.nodes.length} omitted={omitted} />
      <div className="graph-stage" aria-busy={isBusy}>
        <Graph {...graph} height="auto" locate={locate} selected={scope.selected} onSelect={scope.select} />
        {children(show) ?? <Overview nodes={graph.nodes} date={scope.fields.date} onChoose={show} />}
      </div>
    </>
  );
}
