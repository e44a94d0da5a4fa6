import { useGet } from "@/api/queries";
import { StateTag } from "@/shared/states";
import { duration, elapsed, shortTime } from "@/shared/times";
import { Code } from "@/shared/ui/Code";
import { PropertyList } from "@/shared/ui/PropertyList";
import { EmptyState, ErrorAlert, QueryResult } from "@/shared/ui/QueryResult";
import { secondsOf, type Attempt, type Task, type ViewProps } from "./tasks";
import { useText } from "./text";
import { Inputs } from "./views/Inputs";
import { TaskName } from "./views/TaskList";
import { rowsOf, ValueTable } from "./views/Values";

const SELDOM_MS = 60_000;

export function TaskCode({ attempt }: { attempt: number }) {
  const text = useText();
  const rendered = useGet("/attempts/{attempt}/text", { attempt }, { everyMs: SELDOM_MS });
  return (
    <QueryResult query={rendered}>
      {({ language, is_process, version, text: code, problem }) => {
        if (problem) return <ErrorAlert error={new Error(problem)} title={text.notRendered} />;
        if (!code) return <EmptyState>{text.noCode}</EmptyState>;
        const note = is_process ? text.scriptFrom : text.renderedFrom;
        return (
          <div className="filling">
            <span className="muted">{note(version)}</span>
            <Code label={text.code} text={code} grammar={language} maxHeight="100%" />
          </div>
        );
      }}
    </QueryResult>
  );
}

export function TaskDetails({
  overview,
  tasks,
  task,
  attempt,
  onSelect,
}: ViewProps & { task: Task; attempt?: Attempt }) {
  const text = useText();
  const parents = tasks.filter(({ name }) => Object.hasOwn(task.after, name));
  return (
    <div className="scrolling stack" tabIndex={0}>
      {task.description && <span className="lines">{task.description}</span>}
      <PropertyList
        items={[
          [text.type, task.type],
          [text.group, task.group],
          [text.started, shortTime(attempt?.started)],
          [text.ended, shortTime(attempt?.ended)],
          [text.queueTime, attempt && duration(elapsed(attempt.queued, attempt.started))],
          [text.duration, duration(secondsOf(attempt))],
          [text.worker, attempt?.worker],
          [text.exitCode, attempt?.exit_code],
          [text.rowsRead, attempt?.rows_read?.toLocaleString("en")],
          [text.rowsWritten, attempt?.rows_written?.toLocaleString("en")],
          [text.rowsDirty, attempt?.rows_dirty?.toLocaleString("en")],
        ]}
      />
      <ValueTable title={text.parameters} rows={rowsOf(attempt?.params)} />
      <ValueTable title={text.outputs} rows={rowsOf(task.view.outputs)} />
      {parents.length > 0 && (
        <section className="values">
          <h3>{text.after}</h3>
          <div className="parents">
            {parents.map(({ name, state, view }) => (
              <span key={name} className="toolbar">
                <TaskName name={name} onClick={() => onSelect(name)} />
                <StateTag state={state} stale={view.stale} />
              </span>
            ))}
          </div>
        </section>
      )}
      <section className="values">
        <h3>{text.reads}</h3>
        <Inputs overview={overview} task={task.name} />
      </section>
    </div>
  );
}
