import { Select } from "antd";
import type { GraphNode } from "@/shared/graph/types";
import { StateTag, TONES, type State } from "@/shared/states";
import { useText } from "./text";

const MAX_LISTED = 20;

interface OverviewProps {
  nodes: GraphNode[];
  date: string;
  onChoose: (id: string) => void;
}

/** The side panel while no node is selected. */
export function Overview({ nodes, date, onChoose }: OverviewProps) {
  const text = useText();
  const counts = new Map<State | undefined, number>();
  for (const { state } of nodes) counts.set(state ?? undefined, (counts.get(state ?? undefined) ?? 0) + 1);
  const troubled = nodes.filter(({ state, stale }) => stale || (state && ["bad", "warn"].includes(TONES[state])));
  return (
    <aside className="panel stack node-side" aria-label={text.drawn(nodes.length)}>
      <h2>{text.drawn(nodes.length)}</h2>
      <Select<string>
        aria-label={text.findNode}
        placeholder={text.findNode}
        showSearch
        popupMatchSelectWidth={false}
        options={nodes.map((node) => ({ value: node.id }))}
        onSelect={onChoose}
      />
      <section className="node-list column">
        <h3>{date}</h3>
        {[...counts].map(([state, count]) => (
          <div key={state ?? ""} className="node-head">
            {state ? <StateTag state={state} /> : <span className="tag idle">{text.noInstance}</span>}
            {count}
          </div>
        ))}
      </section>
      {troubled.length > 0 && (
        <section className="node-list column">
          <h3>{text.troubled}</h3>
          {troubled.slice(0, MAX_LISTED).map(({ id, title, state, stale }) => (
            <div key={id} className="node-head">
              <button className="text-button" onClick={() => onChoose(id)}>
                {title}
              </button>
              {state && <StateTag state={state} stale={stale} />}
            </div>
          ))}
          {troubled.length > MAX_LISTED && <div className="muted">+{troubled.length - MAX_LISTED}</div>}
        </section>
      )}
      <div className="muted">{text.hint}</div>
    </aside>
  );
}
