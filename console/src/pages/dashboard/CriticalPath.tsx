import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { clockTime, duration } from "@/shared/times";

type CriticalTask = Schema<"CriticalTaskView">;

const useText = defineText({
  title: ["Critical path", "关键路径"],
  hidden: ["A task that you may not view", "你无权查看的任务"],
  queued: (time: string) => [`queued for ${time}`, `排队 ${time}`],
});

/** The chain of tasks that decides when an instance ends, each with its share of the time. */
export function CriticalPath({ path }: { path: CriticalTask[] }) {
  const text = useText();
  const begin = Math.min(...path.map((step) => Date.parse(step.started) - step.queued * 1000));
  const whole = Math.max(...path.map((step) => Date.parse(step.ended) - begin), 1);
  const share = (milliseconds: number) => `${(100 * milliseconds) / whole}%`;
  return (
    <div>
      <h3>{text.title}</h3>
      <ol className="critical-path plain-list">
        {path.map((step, place) => {
          const started = Date.parse(step.started);
          const took = Date.parse(step.ended) - started;
          return (
            <li key={place}>
              <span className="muted">{clockTime(step.started)}</span>
              <span className="critical-task-name">
                {step.instance ? (
                  <Link to={links.instance(step.instance)}>
                    {step.instance.workflow} · {step.task}
                  </Link>
                ) : (
                  text.hidden
                )}
                {step.queued >= 1 && <span className="muted"> {text.queued(duration(step.queued))}</span>}
              </span>
              <span className="critical-task-track" aria-hidden>
                <i
                  className="warn"
                  style={{ left: share(started - step.queued * 1000 - begin), width: share(step.queued * 1000) }}
                />
                <i className="busy" style={{ left: share(started - begin), width: share(took) }} />
              </span>
              <span className="muted end">{duration(took / 1000)}</span>
            </li>
          );
        })}
      </ol>
    </div>
  );
}
