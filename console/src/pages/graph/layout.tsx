/** What the two views have in common. */

import { CloseOutlined } from "@ant-design/icons";
import { Alert, Button, Select } from "antd";
import type { ReactNode } from "react";
import { DateFilter } from "@/shared/dates/DateFilter";
import { useText } from "./text";
import { MAX_LEVELS, MAX_NODES, type GraphScope } from "./useGraphScope";

/** Its children choose the node to start from. */
export function Controls({ scope, children }: { scope: GraphScope; children: ReactNode }) {
  const text = useText();
  const levels = Array.from({ length: MAX_LEVELS + 1 }, (_, value) => ({ value, label: text.levels(value) }));
  return (
    <div className="toolbar graph-toolbar">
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

export function NodeLimitAlert({ scope, shown, omitted }: { scope: GraphScope; shown: number; omitted: number }) {
  const text = useText();
  const more = shown < MAX_NODES && (
    <Button size="small" onClick={() => scope.change({ many: true })}>
      {text.showUpTo(MAX_NODES)}
    </Button>
  );
  return omitted > 0 && <Alert type="warning" showIcon title={text.bounded(shown, omitted)} action={more} />;
}

interface NodePanelProps {
  /** With the node's name. */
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
        <Button size="small" type="text" aria-label={text.close} icon={<CloseOutlined />} onClick={onClose} />
      </div>
      {children}
    </aside>
  );
}

/** Those without a value are left out. */
export function PropertyList({ items }: { items: [name: string, value: ReactNode][] }) {
  return (
    <dl className="node-facts">
      {items.map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
