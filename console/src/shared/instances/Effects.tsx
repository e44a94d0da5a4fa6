import { PlanNotes } from "../plans/PlanNotes";
import { instanceLabel, shortTime } from "../times";
import type { Effect, Target } from "./requests";
import { useActionText } from "./text";

const INSTANCES_SHOWN = 100;
const TASKS_SHOWN = 12;

export function Effects({ effect, tellsStale }: { effect: Effect; tellsStale: boolean }) {
  const text = useActionText();
  const { instances, leftOut, stale } = effect;
  return (
    <div className="effects inset" role="group" aria-label={text.affects(instances.length)} tabIndex={0}>
      <PlanNotes instances={instances} />
      <Listed title={text.affects(instances.length)} instances={instances} />
      {leftOut.length > 0 && <Listed title={text.leftOut(leftOut.length)} instances={leftOut} />}
      {stale.length > 0 && <Listed title={text.stale(stale.length)} instances={stale} tone="warn" />}
      {tellsStale && stale.length === 0 && <p className="muted">{text.noneStale}</p>}
    </div>
  );
}

interface ListedProps {
  title: string;
  instances: (Target & { reason?: string })[];
  tone?: string;
}

function Listed({ title, instances, tone }: ListedProps) {
  const text = useActionText();
  const rest = (all: unknown[], shown: number) => (all.length > shown ? [text.andMore(all.length - shown)] : []);
  return (
    <section className={tone}>
      <h3>{title}</h3>
      <ul>
        {instances.slice(0, INSTANCES_SHOWN).map(({ space, workflow, slot, bizdate, grain, only = [], reason }, at) => (
          <li key={at}>
            <span>
              {space}/{workflow}
            </span>
            <span className="nowrap">
              {bizdate && grain ? instanceLabel({ bizdate, grain, slot }) : shortTime(slot)}
            </span>
            <span className="muted">
              {reason ?? [...only.slice(0, TASKS_SHOWN), ...rest(only, TASKS_SHOWN)].join(", ")}
            </span>
          </li>
        ))}
        {instances.length > INSTANCES_SHOWN && <li>{rest(instances, INSTANCES_SHOWN)}</li>}
      </ul>
    </section>
  );
}
