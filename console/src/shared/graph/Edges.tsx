import { memo } from "react";
import { defineLabels } from "../i18n/defineLabels";
import type { Route } from "./layout";
import { CONDITIONS, type Condition } from "./types";

const MAX_LABELS = 100;
const LONGEST_LABEL = 28;

export const useConditionLabels = defineLabels({
  success: ["On success", "成功后"],
  failure: ["On failure", "失败后"],
  finished: ["When finished", "完成后（不论成败）"],
  trigger: ["Trigger", "成功即触发"],
  call: ["Called by", "被调用"],
  dataset: ["Dataset event", "数据集事件"],
  cut: ["Cut: upstream is offline", "已断开：上游已下线"],
});

export interface Line extends Route {
  source: number;
  target: number;
  condition: Condition;
  label: string;
}

export function shortLabel(label = ""): string {
  return label.length > LONGEST_LABEL ? `${label.slice(0, LONGEST_LABEL - 1)}…` : label;
}

/** Draws all edges of one condition as one SVG path, so that thousands of edges stay fast. */
export const Edges = memo(function Edges({ lines, className }: { lines: Line[]; className: string }) {
  return (
    <svg className={`graph-edges ${className}`} aria-hidden>
      {CONDITIONS.map((condition) => {
        const own = lines.filter((line) => line.condition === condition);
        return (
          own.length > 0 && (
            <g key={condition} className={`edge-${condition}`}>
              <path className="line" d={own.map((line) => line.path).join("")} />
              <path className="head" d={[...new Set(own.map((line) => line.head))].join("")} />
            </g>
          )
        );
      })}
    </svg>
  );
});

/** Labels all edges if there are few, and otherwise only the selected node's edges. */
export const Labels = memo(function Labels({ lines, chosen }: { lines: Line[]; chosen: Line[] }) {
  const shown = [lines, chosen].map((some) => some.filter((line) => line.label)).find((some) => !some[MAX_LABELS]);
  return shown?.map(({ label, middle }, index) => (
    <span key={index} className="graph-label" style={{ left: middle.x, top: middle.y }}>
      {label}
    </span>
  ));
});

/** Lists the edge conditions that occur, unless all are "success". */
export const Legend = memo(function Legend({ lines }: { lines: Line[] }) {
  const text = useConditionLabels();
  const shown = CONDITIONS.filter((condition) => lines.some((line) => line.condition === condition));
  return (
    shown.some((condition) => condition !== "success") && (
      <ul className="graph-legend">
        {shown.map((condition) => (
          <li key={condition}>
            <svg width="30" height="8" className={`edge-${condition}`} aria-hidden>
              <path className="line" d="M0,4h30" />
            </svg>
            {text[condition]}
          </li>
        ))}
      </ul>
    )
  );
});
