import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { RootCauses } from "@/shared/causes/RootCauses";
import { links } from "@/shared/links";
import { StateTag } from "@/shared/states";
import { instanceLabel } from "@/shared/times";
import { ErrorAlert } from "@/shared/ui/QueryResult";
import { fieldsOf, type Overview } from "./tasks";
import { useText } from "./text";

export function Diagnosis({ overview }: { overview: Overview }) {
  const text = useText();
  const hasSucceeded = overview.instance?.state === "success";
  const enabled = !hasSucceeded || Boolean(overview.instance?.stale);
  const { data, error } = useGet("/instance/why", fieldsOf(overview), { enabled, keep: true });
  if (!enabled) return null;
  if (!data) return error && <ErrorAlert error={error} title={text.why} />;
  // Leave out the instance's own running tasks, which the graph already shows.
  const chains = data.chains.filter(({ cause, steps }) => cause.kind !== "running" || steps.length > 1);
  if (chains.length === 0) return null;
  const title = hasSucceeded ? text.whyStale : text.why;
  return (
    <section className="panel instance-diagnosis" aria-label={title}>
      <h2>{title}</h2>
      <div className="chains">
        {chains.map(({ cause, steps }) => (
          <div key={cause.message + cause.fix}>
            {steps.length > 1 && <CauseChain steps={steps} space={overview.space} />}
            <RootCauses causes={[cause]} />
          </div>
        ))}
        {data.has_more && <div className="muted">{text.moreCauses}</div>}
      </div>
    </section>
  );
}

function CauseChain({ steps, space }: { steps: Schema<"CauseChain">["steps"]; space: string }) {
  const text = useText();
  return (
    <ol className="cause-chain" aria-label={text.way}>
      <li>{text.itself}</li>
      {steps.slice(1).map((step, place) => (
        <li key={place}>
          {typeof step === "number" ? (
            <span className="muted">{text.others(step)}</span>
          ) : (
            <>
              <Link to={links.instance(step, step.task)}>
                {step.space === space ? "" : `${step.space}/`}
                {step.workflow}
                {step.task && `:${step.task}`}
              </Link>
              <span className="muted">{instanceLabel(step)}</span>
              <StateTag state={step.state ?? "not_run"} stale={step.stale} />
            </>
          )}
        </li>
      ))}
    </ol>
  );
}
