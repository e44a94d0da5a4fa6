import { AimOutlined, CloseOutlined, FullscreenExitOutlined, FullscreenOutlined } from "@ant-design/icons";
import { Button, Select, Tabs } from "antd";
import { Link } from "react-router";
import { useCommonText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { StateTag, TONES, useStateLabels } from "@/shared/states";
import { shortTime } from "@/shared/times";
import { SmallIconButton } from "@/shared/ui/buttons";
import { EmptyState } from "@/shared/ui/QueryResult";
import { useUrlParams } from "@/shared/useUrlParams";
import { Attempts } from "./Attempts";
import { LogView } from "./log/LogView";
import { TaskCode, TaskDetails } from "./TaskDetails";
import { resultOf, type Attempt, type Task, type ViewProps } from "./tasks";
import { useEndCauseLabels, useText } from "./text";
import { useAvailableActions } from "./useAvailableActions";

const TABS = ["log", "code", "details", "attempts"] as const;

export function TaskPanel(props: ViewProps & { selected: string; onLocate: (task: string) => void }) {
  const { overview, tasks, selected, onLocate } = props;
  const text = useText();
  const actions = useAvailableActions(overview);
  const [urlParams, change] = useUrlParams();
  const task = tasks.find((each) => each.name === selected);
  const isWide = urlParams.get("panel") === "wide";
  const tools = [
    [text.locate, AimOutlined, () => onLocate(selected)],
    isWide
      ? ([text.narrow, FullscreenExitOutlined, () => change({ panel: null })] as const)
      : ([text.widen, FullscreenOutlined, () => change({ panel: "wide" })] as const),
    [text.close, CloseOutlined, () => change({ task: null, attempt: null, panel: "closed" })],
  ] as const;
  return (
    <section className="panel task-panel" aria-label={`${text.task} ${selected}`}>
      <div className="toolbar">
        <h2>{selected}</h2>
        {task && <StateTag state={task.state} stale={task.view.stale} />}
        <div className="toolbar end">
          {task &&
            actions.forTask(task).map(({ key, label, ...rest }) => (
              <Button key={key} size="small" {...rest}>
                {label}
              </Button>
            ))}
          <span>
            {tools.map(([label, Icon, onClick], place) => (
              <SmallIconButton key={place} label={label} icon={<Icon />} onClick={onClick} />
            ))}
          </span>
        </div>
      </div>
      {task ? <Body {...props} task={task} /> : <EmptyState>{text.noSuchTask(selected)}</EmptyState>}
    </section>
  );
}

function Body({ task, ...props }: ViewProps & { task: Task }) {
  const text = useText();
  const labels = { ...text, log: useCommonText().log };
  const states = useStateLabels();
  const [urlParams, change] = useUrlParams();
  const tab = TABS.find((each) => each === urlParams.get("tab")) ?? "log";
  const attempt = task.attempts.find(({ id }) => String(id) === urlParams.get("attempt")) ?? task.last;
  const called = task.view.called;
  // Leave the latest attempt out of the URL, so that a newer attempt replaces it.
  const choose = (id: number) => change({ task: task.name, attempt: id !== task.last?.id && id });
  const notRun = <EmptyState>{text.notRun}</EmptyState>;
  const content = {
    log: called ? (
      <EmptyState>
        <Link to={links.instance({ ...called, slot: props.overview.slot })}>
          {text.openCalled}: {called.workflow}
        </Link>{" "}
        <StateTag state={called.state} />
      </EmptyState>
    ) : attempt ? (
      <LogView key={attempt.id} attempt={attempt} name={`${props.overview.workflow}.${task.name}`} />
    ) : (
      notRun
    ),
    code: attempt ? <TaskCode attempt={attempt.id} /> : notRun,
    details: <TaskDetails {...props} task={task} attempt={attempt} />,
    attempts: (
      <div className="scrolling">
        <Attempts tasks={[task]} onSelect={(_, id) => (choose(id), change({ tab: null }))} />
      </div>
    ),
  };
  const chooser = task.attempts.length > 1 && (
    <Select
      size="small"
      aria-label={text.attempt}
      popupMatchSelectWidth={false}
      value={attempt?.id}
      onChange={choose}
      options={task.attempts
        .map((each) => ({ value: each.id, label: `${text.attemptNumber(each.number)} · ${states[resultOf(each)]}` }))
        .reverse()}
    />
  );
  return (
    <>
      <Notice task={task} attempt={attempt} />
      <div className="task-tabs column">
        <Tabs
          size="small"
          activeKey={tab}
          onChange={(key) => change({ tab: key !== "log" && key })}
          items={TABS.map((key) => ({ key, label: labels[key], children: key === tab && content[key] }))}
        />
        {chooser}
      </div>
    </>
  );
}

/** How an attempt went wrong, or what the task waits for. */
function Notice({ task: { view, state, last }, attempt }: { task: Task; attempt: Attempt | undefined }) {
  const text = useText();
  const causes = useEndCauseLabels();
  const isLatest = attempt === last;
  const cause = isLatest && view.cause ? view.cause : attempt?.cause;
  const isOfAttempt = cause != null && cause === attempt?.cause;
  const parts = [
    cause && causes[cause],
    (isLatest && view.waiting_for) || (isOfAttempt && attempt?.message),
    isLatest && view.retry_at && text.retryAt(shortTime(view.retry_at)),
    attempt?.stopping && !attempt.ended && text.stopping,
  ].filter(Boolean);
  if (parts.length === 0) return null;
  return (
    <p className={`task-notice lines ${TONES[attempt && isOfAttempt ? resultOf(attempt) : state]}`} tabIndex={0}>
      {parts.join(" · ")}
    </p>
  );
}
