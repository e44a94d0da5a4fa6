import { memo } from "react";
import { defineText } from "../i18n/text";
import { TONES, useStateLabels } from "../states";
import { HEIGHT, WIDTH, type Point } from "./layout";
import type { GraphNode } from "./types";

const useText = defineText({
  before: (count: number) => [`${count} more upstream`, `还有 ${count} 个上游`],
  after: (count: number) => [`${count} more downstream`, `还有 ${count} 个下游`],
});

interface NodeBoxProps extends GraphNode, Point {
  index: number;
  isSelected: boolean;
  isTabStop: boolean;
}

/** Takes only primitive props, so that only changed nodes render again. The graph handles the events. */
export const NodeBox = memo(function NodeBox(node: NodeBoxProps) {
  const stateLabels = useStateLabels();
  const text = useText();
  const { title, subtitle, state, stale, badge, moreBefore, moreAfter } = node;
  const more = [moreBefore && text.before(moreBefore), moreAfter && text.after(moreAfter)];
  const name = [title, state && stateLabels[state], stale && stateLabels.stale, badge, subtitle, ...more]
    .filter(Boolean)
    .join(", ");
  return (
    <button
      type="button"
      className={`graph-node column ${state ? TONES[state] : "plain"}${node.isMain ? " main" : ""}`}
      style={{ left: node.x - WIDTH / 2, top: node.y - HEIGHT / 2, width: WIDTH, height: HEIGHT }}
      data-index={node.index}
      data-id={node.id}
      tabIndex={node.isTabStop ? 0 : -1}
      aria-pressed={node.isSelected}
      aria-label={name}
      title={name}
    >
      <span className="graph-title ellipsis">{title}</span>{" "}
      <span className="graph-facts ellipsis">
        {state && <span className="graph-state">{stateLabels[state]} </span>}
        {stale && <span className="graph-state warn">{stateLabels.stale} </span>}
        {badge && <span className="graph-state cold">{badge} </span>}
        <span className="graph-subtitle ellipsis">{subtitle}</span>
      </span>
      {!!moreBefore && <span className="graph-more before" data-count={moreBefore} />}
      {!!moreAfter && <span className="graph-more after" data-count={moreAfter} />}
    </button>
  );
});
