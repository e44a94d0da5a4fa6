import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { ChoiceFilter, knownValues, RangeFilter, SwitchFilter, TextFilter } from "@/shared/filters/fields";
import { CauseIcon, RUN_CAUSES } from "@/shared/instances/CauseIcon";
import { links } from "@/shared/links";
import { useSpace } from "@/shared/session";
import { StateTag, TONES, useStateLabels } from "@/shared/states";
import { shortTime } from "@/shared/times";
import { useUrlParams } from "@/shared/useUrlParams";
import { FailedTask, instanceLink, useCommonColumns } from "./cells";
import { History } from "./History";
import { useHistoryText } from "./text";
import { useColumnLayout, type Column } from "./useColumnLayout";
import { commonFields, useSearch } from "./useSearch";
import { WorkflowFilter } from "./WorkflowFilter";

type Run = Schema<"RunRecord">;

const STATES = [
  "running",
  "waiting",
  "failed",
  "suspended",
  "not_triggered",
  "frozen",
  "cancelled",
  "success",
] as const;

const SORTS = ["slot", "bizdate", "started", "ended", "duration"] as const;
const COUNTED = [
  "success",
  "failed",
  "blocked",
  "running",
  "queued",
  "retrying",
  "waiting",
  "skipped",
  "not_taken",
  "cancelled",
] as const;
const COUNTS = ["tasks", ...COUNTED.map((state) => `tasks_${state}`)];
const PRESETS = {
  usual: [
    "workflow",
    "bizdate",
    "space",
    "state",
    "failure",
    "cause",
    "user",
    "version",
    "params",
    "created",
    "duration",
  ],
  summary: ["workflow", "bizdate", "state", ...COUNTS, "duration"],
};

export default function Runs() {
  const [text, states] = [useHistoryText(), useStateLabels()];
  const [urlParams] = useUrlParams();
  const columns = useColumns();
  const layout = useColumnLayout("runs", PRESETS, columns);
  const fields = {
    ...commonFields(urlParams, useSpace(), SORTS),
    state: knownValues(urlParams, "state", STATES),
    cause: knownValues(urlParams, "cause", RUN_CAUSES),
    user: urlParams.get("user")?.trim() || undefined,
    version: Number(urlParams.get("version")) || undefined,
    operation: Number(urlParams.get("operation")) || undefined,
    latest: urlParams.get("latest") === "true",
    stale: urlParams.get("stale") === "true",
    counts: layout.keys.some((key) => COUNTS.includes(key)),
  };
  const search = useSearch("/runs", fields, layout.isKnown);
  return (
    <History<"/runs">
      title={text.runs}
      search={search}
      columns={columns}
      layout={layout}
      count={text.runCount}
      empty={text.noRuns}
      filters={
        <>
          <TextFilter name="search" label={text.workflowName} width={200} />
          <ChoiceFilter name="state" label={text.state} values={STATES} show={(state) => states[state]} />
          <ChoiceFilter
            name="cause"
            label={text.cause}
            values={RUN_CAUSES}
            show={(each) => <CauseIcon cause={each} named />}
          />
          <RangeFilter names={["from", "to"]} labels={[text.from, text.to]} />
          <SwitchFilter name="latest" label={text.latestOnly} />
        </>
      }
      moreFilterNames={["workflow", "owner", "user", "version", "operation", "since", "until", "stale", "adhoc"]}
      moreFilters={
        <>
          <WorkflowFilter />
          <TextFilter name="owner" label={text.owner} width={130} />
          <TextFilter name="user" label={text.user} width={130} />
          <TextFilter name="version" label={text.version} width={90} digits />
          <TextFilter name="operation" label={text.operation} width={110} digits />
          <RangeFilter times names={["since", "until"]} labels={[text.createdSince, text.until]} />
          <SwitchFilter name="stale" label={text.staleOnly} />
          <SwitchFilter name="adhoc" label={text.adhocOnly} />
        </>
      }
    />
  );
}

function useColumns(): Column<Run>[] {
  const [text, states] = [useHistoryText(), useStateLabels()];
  const uncounted = (
    <span className="muted" title={text.countsGone}>
      –
    </span>
  );
  return [
    ...useCommonColumns(),
    {
      key: "state",
      title: text.state,
      show: (run) => (
        <>
          {run.state && <StateTag state={run.state} stale={run.stale} />}{" "}
          {!run.latest && <span className="muted">{text.superseded}</span>}
        </>
      ),
    },
    {
      key: "failure",
      title: text.failure,
      show: (run) => run.failure && <FailedTask failure={run.failure} to={instanceLink(run, run.failure.task)} />,
    },
    { key: "cause", title: text.cause, show: (run) => <CauseIcon cause={run.cause} named /> },
    { key: "user", title: text.user, show: (run) => run.user },
    { key: "created", title: text.created, sort: "", show: (run) => shortTime(run.created) },
    { key: "number", title: text.run, isNumber: true, show: (run) => run.number },
    {
      key: "operation",
      title: text.operation,
      show: (run) => run.operation && <Link to={links.operation(run.operation)}>#{run.operation}</Link>,
    },
    {
      key: "tasks",
      title: text.taskTotal,
      isNumber: true,
      show: (run) => (run.counts ? Object.values(run.counts).reduce((sum, each) => sum + each, 0) : uncounted),
    },
    ...COUNTED.map((state) => ({
      key: `tasks_${state}`,
      title: states[state],
      name: text.tasksIn(states[state]),
      isNumber: true,
      show: ({ counts }: Run) =>
        counts ? (
          <span className={counts[state] ? `tag ${TONES[state]}` : "muted zero"}>{counts[state] ?? 0}</span>
        ) : (
          uncounted
        ),
    })),
  ];
}
