import { Pagination } from "antd";
import { useState } from "react";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { links } from "@/shared/links";
import { hasRole } from "@/shared/session";
import { StateTag } from "@/shared/states";
import { LinkButton } from "@/shared/ui/buttons";
import { QueryResult } from "@/shared/ui/QueryResult";
import { useWorkflowActions } from "@/shared/workflows/actions";
import { fullName } from "@/shared/workflows/Flags";
import { useText } from "./text";
import type { Workflow } from "./useListActions";

const PER_PAGE = 20;

interface TaskRowsProps {
  workflow: Workflow;
  onBackfill: (names: string[]) => void;
}

/** Lists the tasks that match the filters, or else all tasks of the workflow. */
export function TaskRows(props: TaskRowsProps) {
  const text = useText();
  const { matches = [], tasks = 0 } = props.workflow;
  const [wantsAll, setWantsAll] = useState(false);
  const showsAll = wantsAll || matches.length === 0;
  const detail = useGet("/workflows/detail", { workflow: fullName(props.workflow) }, { enabled: showsAll });
  if (showsAll) return <QueryResult query={detail}>{(data) => <Rows {...props} tasks={data.tasks} />}</QueryResult>;
  return (
    <>
      <Rows {...props} tasks={matches} />
      {tasks > matches.length && (
        <LinkButton className="all-tasks" onClick={() => setWantsAll(true)}>
          {text.allTasks(tasks)}
        </LinkButton>
      )}
    </>
  );
}

function Rows({ workflow, tasks, onBackfill }: TaskRowsProps & { tasks: Schema<"WorkflowTask">[] }) {
  const [text, actions] = [useText(), useWorkflowActions()];
  const [page, setPage] = useState(1);
  const { space, name, role, version } = workflow;
  return (
    <>
      <ul className="inner-tasks">
        {tasks.slice((page - 1) * PER_PAGE, page * PER_PAGE).map((task) => {
          const part = [`${fullName(workflow)}:${task.name}`];
          return (
            <li key={task.name}>
              <span className="toolbar">
                <Link to={links.workflow(space, name, "grid", task.name)}>{task.name}</Link>
                {task.frozen && <StateTag state="frozen" />}
                {task.disabled && <span className="tag idle">{text.disabled}</span>}
              </span>
              <span className="muted">{task.type}</span>
              <span className="toolbar">
                <Link to={links.workflow(space, name, "code", task.name)}>{text.code}</Link>
                <Link to={links.workflow(space, name, "report", task.name)}>{text.report}</Link>
                {hasRole(role, "operator") && (
                  <>
                    <LinkButton disabled={!version} onClick={() => onBackfill(part)}>
                      {text.backfill}
                    </LinkButton>
                    <LinkButton onClick={() => actions[task.frozen ? "unfreeze" : "freeze"](part)}>
                      {task.frozen ? text.unfreeze : text.freeze}
                    </LinkButton>
                  </>
                )}
              </span>
              <span className="muted clipped">{task.description}</span>
            </li>
          );
        })}
      </ul>
      <Pagination
        size="small"
        hideOnSinglePage
        showSizeChanger={false}
        current={page}
        onChange={setPage}
        pageSize={PER_PAGE}
        total={tasks.length}
      />
    </>
  );
}
