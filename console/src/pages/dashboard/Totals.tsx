import type { UseQueryResult } from "@tanstack/react-query";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { counted, defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { TONES, useStateLabels, type Tone } from "@/shared/states";
import { QueryResult } from "@/shared/ui/QueryResult";

const STATES = ["running", "waiting", "failed", "suspended", "not_triggered", "frozen"] as const;

const useText = defineText({
  totals: ["Totals", "总计"],
  online: ["Workflows online", "已上线工作流"],
  among: (all: number, tasks: number) => [
    `of ${all.toLocaleString("en")} · ${counted(tasks, "task")}`,
    `共 ${all} 个 · ${tasks} 个任务`,
  ],
  instances: (count: number) => [count === 1 ? "instance" : "instances", "个实例"],
});

interface TileProps {
  to: string;
  label: string;
  count: number;
  note: string;
  tone: Tone;
}

function Tile({ to, label, count, note, tone }: TileProps) {
  return (
    <Link to={to} className={`total column ${count ? tone : "idle none"}`}>
      <span className="total-label">{label}</span>
      <span>
        <b>{count.toLocaleString("en")}</b> <span className="muted">{note}</span>
      </span>
    </Link>
  );
}

export function Totals({ query }: { query: UseQueryResult<Schema<"Totals">> }) {
  const text = useText();
  const states = useStateLabels();
  return (
    <section className="panel totals" aria-label={text.totals}>
      <QueryResult query={query}>
        {({ online, workflows, tasks, instances, stale }) => (
          <>
            <Tile to="/workflows" label={text.online} count={online} note={text.among(workflows, tasks)} tone="good" />
            {[...STATES, "stale" as const].map((state) => {
              const count = state === "stale" ? stale : (instances[state] ?? 0);
              return (
                <Tile
                  key={state}
                  to={links.runs(state === "stale" ? { stale: "true" } : { state })}
                  label={states[state]}
                  count={count}
                  note={text.instances(count)}
                  tone={TONES[state]}
                />
              );
            })}
          </>
        )}
      </QueryResult>
    </section>
  );
}
