import { LeftOutlined, RightOutlined } from "@ant-design/icons";
import { Button, Space } from "antd";
import { useMemo } from "react";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { DateFilter } from "@/shared/dates/DateFilter";
import { counted, defineText } from "@/shared/i18n/text";
import { useInstanceActions } from "@/shared/instances/actions";
import { hasRole } from "@/shared/session";
import { useStateLabels } from "@/shared/states";
import { instanceLabel } from "@/shared/times";
import { IconButton } from "@/shared/ui/buttons";
import { LabeledCheckbox } from "@/shared/ui/formFields";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { useUrlParams } from "@/shared/useUrlParams";
import { useWorkflowActions } from "@/shared/workflows/actions";
import { Grid } from "./Grid";
import { StateMark } from "./StateMark";
import type { TabProps } from "./tabProps";
import { TaskSelect } from "./TaskSelect";
import { useRange, type Column, type Row } from "./useRange";

const useText = defineText({
  freezeTask: ["Freeze task", "冻结任务"],
  unfreezeTask: ["Unfreeze task", "解冻任务"],
  backfillTask: ["Backfill task", "任务补数据"],
  troubled: ["Only tasks with problems", "只看异常任务"],
  upTo: ["Up to business date", "截至业务日期"],
  earlier: ["Earlier", "更早"],
  later: ["Later", "更晚"],
  latest: ["Latest", "最新"],
  never: ["It has no instance yet. Run it, or backfill some dates.", "还没有实例。可以手动运行，或者补数据。"],
  noneBefore: ["It has no instance up to that date.", "该日期及之前没有实例。"],
  mouse: [
    "Click a cell for its log. Drag, or use Shift, to choose a range.",
    "点击单元格查看日志；拖动或按住 Shift 可框选范围。",
  ],
  keys: [
    "Arrows move · Shift + arrows or Space chooses · Enter opens the log · R reruns",
    "方向键移动 · Shift+方向键或空格选择 · Enter 查看日志 · R 重跑",
  ],
  chosen: (instances: number, tasks?: number) => [
    `${tasks ? counted(tasks, "task") : "All tasks"} of ${counted(instances, "instance")}`,
    `${instances} 个实例的${tasks ? ` ${tasks} 个` : "全部"}任务`,
  ],
  range: ["The chosen range", "所选范围"],
  clear: ["Clear", "取消选择"],
});

const PROBLEM_STATES: unknown[] = ["failed", "blocked", "retrying", "cancelled"];
/** As many columns as fit beside the task names, and at least one day of hourly slots. */
const COLUMNS = Math.min(Math.max(Math.floor((innerWidth - 330) / 42), 24), 200);

export function GridTab(props: TabProps) {
  const { workflow, detail, onBackfill } = props;
  const [text, actions, [urlParams, change]] = [useText(), useWorkflowActions(), useUrlParams()];
  const [to, until] = [urlParams.get("to"), urlParams.has("until") ? Number(urlParams.get("until")) : undefined];
  const query = useGet("/workflows/grid", { workflow, to, until, count: COLUMNS }, { keep: true });
  const task = detail.tasks.find((each) => each.name === urlParams.get("task"));
  const part = [`${workflow}:${task?.name}`];
  const { earlier, later } = query.data ?? {};
  const go = (until?: number | null) => () => change({ until, to: null });
  return (
    <div className="stack">
      <div className="toolbar">
        <TaskSelect tasks={detail.tasks.map((each) => each.name)} value={task?.name} />
        {task && hasRole(detail.workflow.role, "operator") && (
          <>
            <Button onClick={() => actions[task.frozen ? "unfreeze" : "freeze"](part)}>
              {task.frozen ? text.unfreezeTask : text.freezeTask}
            </Button>
            <Button disabled={!detail.workflow.version} onClick={() => onBackfill({ workflows: part })}>
              {text.backfillTask}
            </Button>
          </>
        )}
        <LabeledCheckbox
          label={text.troubled}
          checked={urlParams.has("troubled")}
          onChange={(on) => change({ troubled: on })}
        />
        <DateFilter
          className="end"
          label={text.bizdate}
          placeholder={text.upTo}
          value={to}
          onChange={(day) => change({ to: day, until: null })}
          style={{ width: 180 }}
        />
        <Space.Compact>
          <IconButton label={text.earlier} icon={<LeftOutlined />} disabled={earlier == null} onClick={go(earlier)} />
          <IconButton label={text.later} icon={<RightOutlined />} disabled={later == null} onClick={go(later)} />
          <Button disabled={!to && until === undefined} onClick={go(null)}>
            {text.latest}
          </Button>
        </Space.Compact>
      </div>
      <QueryResult query={query}>
        {(grid) =>
          grid.columns.length ? (
            <SelectableGrid {...props} grid={grid} task={task?.name} />
          ) : (
            <EmptyState>{later == null ? text.never : text.noneBefore}</EmptyState>
          )
        }
      </QueryResult>
    </div>
  );
}

function SelectableGrid({
  workflow,
  detail,
  onBackfill,
  grid,
  task,
}: TabProps & { grid: Schema<"TaskGrid">; task?: string }) {
  const [text, actions, [urlParams, change]] = [useText(), useInstanceActions(), useUrlParams()];
  const onlyTroubled = urlParams.has("troubled");
  const rows = useMemo((): Row[] => {
    const isTroubled = ({ place }: Row) =>
      grid.columns.some(({ states, stale }) => PROBLEM_STATES.includes(states[place]) || stale.includes(place));
    const all = grid.tasks.map((task, place) => ({ task, place }));
    return [{ place: -1 }, ...(onlyTroubled ? all.filter(isTroubled) : all)];
  }, [grid, onlyTroubled]);
  const known = useMemo(() => new Map(detail.tasks.map((each) => [each.name, each])), [detail.tasks]);
  const range = useRange(rows, grid.columns);
  const { instances } = range;
  const tasks = range.tasks?.length === grid.tasks.length ? undefined : range.tasks;
  const [first, last] = [instances[0], instances.at(-1)];
  const mayAct = hasRole(detail.workflow.role, "operator") && !!detail.workflow.version;
  const handlerFor = (verb: "rerun" | "resume" | "markSuccess") => async () =>
    (await actions[verb](instances, tasks)) && range.clear();
  const parts = tasks?.map((each) => `${workflow}:${each}`) ?? [workflow];
  return (
    <>
      <div className="toolbar range" role="group" aria-label={text.range}>
        {first && last ? (
          <>
            <b>{text.chosen(instances.length, tasks?.length)}</b>
            <span className="muted">
              {first === last ? instanceLabel(first) : `${instanceLabel(first)} – ${instanceLabel(last)}`}
            </span>
            {mayAct && (
              <>
                {(["rerun", "resume", "markSuccess"] as const).map((verb) => (
                  <Button
                    key={verb}
                    size="small"
                    type={verb === "rerun" ? "primary" : "default"}
                    onClick={handlerFor(verb)}
                  >
                    {text[verb]}
                  </Button>
                ))}
                <Button
                  size="small"
                  onClick={() => onBackfill({ workflows: parts, from: first.bizdate, to: last.bizdate })}
                >
                  {text.backfill}
                </Button>
              </>
            )}
            <Button size="small" type="text" onClick={range.clear}>
              {text.clear}
            </Button>
          </>
        ) : (
          <span className="muted">{text.mouse}</span>
        )}
      </div>
      <Grid
        {...{ rows, range, task }}
        columns={grid.columns}
        tasks={known}
        onTask={(task) => change({ task })}
        onRerun={mayAct ? handlerFor("rerun") : undefined}
      />
      <Legend columns={grid.columns} />
    </>
  );
}

function Legend({ columns }: { columns: Column[] }) {
  const [text, stateLabels] = [useText(), useStateLabels()];
  const states = useMemo(() => new Set(columns.flatMap((each) => [each.instance.state, ...each.states])), [columns]);
  return (
    <div className="toolbar legend muted">
      {[...states].sort().map(
        (state) =>
          state && (
            <span key={state}>
              <StateMark state={state} /> {stateLabels[state]}
            </span>
          ),
      )}
      {columns.some((each) => each.instance.stale || each.stale.length) && (
        <span>
          <StateMark state="success" stale /> {stateLabels.stale}
        </span>
      )}
      <span className="end">{text.keys}</span>
    </div>
  );
}
