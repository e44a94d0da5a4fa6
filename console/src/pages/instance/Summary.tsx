import { Link } from "react-router";
import { versionName } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { TONE_COLOURS, TONES, useStateLabels } from "@/shared/states";
import { compactTime, duration, shortTime } from "@/shared/times";
import { PropertyList } from "@/shared/ui/PropertyList";
import { useUrlParams } from "@/shared/useUrlParams";
import { secondsOf, STATES_BY_URGENCY, type Overview, type Task } from "./tasks";
import { useText } from "./text";
import { RunTrigger } from "./views/Runs";

export function Summary({ overview, tasks }: { overview: Overview; tasks: Task[] }) {
  const text = useText();
  const { instance, online_version: online } = overview;
  const run = instance?.runs?.at(-1);

  const version = instance && (
    <>
      <Link to={links.workflow(overview.space, overview.workflow, "versions")}>
        {versionName(instance.version ?? 0)}
      </Link>{" "}
      {online != null && online !== instance.version && <span className="tag busy">{text.nowOnline(online)}</span>}
    </>
  );
  return (
    <section className="panel instance-summary row">
      <PropertyList
        items={[
          [text.slot, <span title={overview.slot}>{compactTime(overview.slot)}</span>],
          [text.period, `${compactTime(overview.data_start)} – ${compactTime(overview.data_end)}`],
          [text.started, shortTime(instance?.started)],
          [text.duration, duration(secondsOf(instance ?? undefined))],
          [text.deadline, compactTime(overview.deadline)],
          [text.version, version],
          [text.openedBy, run && <RunTrigger run={run} />],
        ]}
      />
      <Progress tasks={tasks} />
    </section>
  );
}

function Progress({ tasks }: { tasks: Task[] }) {
  const states = useStateLabels();
  const [, change] = useUrlParams();
  const counts = STATES_BY_URGENCY.map((state) => ({
    state,
    count: tasks.filter((task) => task.state === state).length,
    background: TONE_COLOURS[TONES[state]],
  })).filter(({ count }) => count);
  return (
    <div className="instance-progress">
      <div className="counts">
        {counts.map(({ state, count, background }) => (
          <button key={state} type="button" className="text-button" onClick={() => change({ view: "list", state })}>
            <i style={{ background }} />
            {states[state]} <strong>{count}</strong>
          </button>
        ))}
      </div>
      <div className="shares">
        {counts.map(({ state, count, background }) => (
          <i key={state} style={{ background, flexGrow: count }} />
        ))}
      </div>
    </div>
  );
}
