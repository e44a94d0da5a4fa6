import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { ChoiceFilter, knownValues, RangeFilter, SwitchFilter, TextFilter } from "@/shared/filters/fields";
import { CauseIcon } from "@/shared/instances/CauseIcon";
import { useSpace } from "@/shared/session";
import { StateTag, useStateLabels } from "@/shared/states";
import { duration, elapsed, shortTime } from "@/shared/times";
import { useUrlParams } from "@/shared/useUrlParams";
import { Clipped, instanceLink, useCommonColumns } from "./cells";
import { History } from "./History";
import { useHistoryText } from "./text";
import { useColumnLayout, type Column } from "./useColumnLayout";
import { commonFields, useSearch } from "./useSearch";
import { WorkflowFilter } from "./WorkflowFilter";

type Attempt = Schema<"AttemptRecord">;

const STATES = ["running", "failed", "cancelled", "waiting", "success"] as const;
const CAUSES = ["error", "timeout", "lost", "killed", "precondition_unmet", "not_yet"] as const;
const ROWS = { rows_read: "rowsRead", rows_written: "rowsWritten", rows_dirty: "rowsDirty" } as const;
const ROW_KEYS = Object.keys(ROWS) as (keyof typeof ROWS)[];
const SORTS = ["slot", "bizdate", "started", "ended", "duration", "queue_time", "number", ...ROW_KEYS] as const;
const PRESETS = {
  usual: [
    "task",
    "workflow",
    "bizdate",
    "state",
    "number",
    "started",
    "queue_time",
    "duration",
    "worker",
    "rows_written",
    "error",
    "log",
  ],
  summary: [
    "task",
    "workflow",
    "bizdate",
    "state",
    "cause",
    "number",
    "exit_code",
    "instance_state",
    ...ROW_KEYS,
    "log",
  ],
};

export default function Tasks() {
  const [text, states] = [useHistoryText(), useStateLabels()];
  const [urlParams] = useUrlParams();
  const columns = useColumns();
  const layout = useColumnLayout("attempts", PRESETS, columns);
  const part = (name: string) => urlParams.get(name)?.trim() || undefined;
  const fields = {
    ...commonFields(urlParams, useSpace(), SORTS),
    state: knownValues(urlParams, "state", STATES),
    cause: knownValues(urlParams, "cause", CAUSES),
    task: part("task"),
    worker: part("worker"),
    error: part("error"),
    retried: urlParams.get("retried") === "true",
  };
  const search = useSearch("/attempts", fields, layout.isKnown);
  return (
    <History<"/attempts">
      title={text.tasks}
      search={search}
      columns={columns}
      layout={layout}
      count={text.attemptCount}
      empty={text.noAttempts}
      filters={
        <>
          <TextFilter name="task" label={text.taskName} />
          <TextFilter name="search" label={text.workflowName} />
          <ChoiceFilter name="state" label={text.state} values={STATES} show={(state) => states[state]} />
          <ChoiceFilter
            name="cause"
            label={text.ending}
            values={CAUSES}
            show={(each) => <CauseIcon cause={each} named />}
          />
          <RangeFilter names={["from", "to"]} labels={[text.from, text.to]} />
        </>
      }
      moreFilterNames={["workflow", "error", "worker", "owner", "since", "until", "retried", "adhoc"]}
      moreFilters={
        <>
          <WorkflowFilter />
          <TextFilter name="error" label={text.errorText} width={160} />
          <TextFilter name="worker" label={text.worker} width={130} />
          <TextFilter name="owner" label={text.owner} width={130} />
          <RangeFilter times names={["since", "until"]} labels={[text.startedSince, text.until]} />
          <SwitchFilter name="retried" label={text.retriedOnly} />
          <SwitchFilter name="adhoc" label={text.adhocOnly} />
        </>
      }
    />
  );
}

function useColumns(): Column<Attempt>[] {
  const text = useHistoryText();
  const logOf = (attempt: Attempt) => `${instanceLink(attempt, attempt.task)}&attempt=${attempt.id}`;
  return [
    {
      key: "task",
      title: text.task,
      show: (each) => (
        <Link to={logOf(each)}>
          <Clipped>{each.task}</Clipped>
        </Link>
      ),
    },
    ...useCommonColumns(),
    { key: "type", title: text.type, show: (each) => each.type },
    { key: "state", title: text.state, show: (each) => <StateTag state={each.state} /> },
    { key: "instance_state", title: text.instanceState, show: (each) => <StateTag state={each.instance_state} /> },
    { key: "cause", title: text.ending, show: (each) => each.cause && <CauseIcon cause={each.cause} named /> },
    { key: "number", title: text.attempt, sort: "number", isNumber: true, show: (each) => each.number },
    { key: "run", title: text.run, isNumber: true, show: (each) => each.run },
    { key: "id", title: "ID", sort: "", isNumber: true, show: (each) => each.id },
    { key: "queued", title: text.queued, show: (each) => shortTime(each.queued) },
    {
      key: "queue_time",
      title: text.queueTime,
      sort: "queue_time",
      isNumber: true,
      show: (each) => duration(elapsed(each.queued, each.started)),
    },
    { key: "queue", title: text.queue, show: (each) => each.queue },
    { key: "worker", title: text.worker, show: (each) => each.worker && <Clipped>{each.worker}</Clipped> },
    { key: "exit_code", title: text.exitCode, isNumber: true, show: (each) => each.exit_code },
    ...ROW_KEYS.map((key) => ({
      key,
      title: text[ROWS[key]],
      sort: key,
      isNumber: true,
      show: (each: Attempt) => each[key]?.toLocaleString("en"),
    })),
    {
      key: "error",
      title: text.error,
      show: (each) =>
        each.cause && (
          <span className="failed-task">
            <CauseIcon cause={each.cause} named />
            <span className="muted">
              <Clipped>{each.message}</Clipped>
            </span>
          </span>
        ),
    },
    { key: "log", title: text.log, show: (each) => <Link to={logOf(each)}>{text.log}</Link> },
  ];
}
