import { Radio, type TableProps } from "antd";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { usePages } from "@/api/queries";
import { FailedTask } from "@/pages/history/cells";
import { knownValues } from "@/shared/filters/fields";
import { links } from "@/shared/links";
import { StateTag, useStateLabels } from "@/shared/states";
import { shortTime } from "@/shared/times";
import { Panel } from "@/shared/ui/Page";
import { QueryTable } from "@/shared/ui/tables";
import { useUrlParams } from "@/shared/useUrlParams";
import { ITEM_STATES, type Summary } from "./parts";
import { useOperationText } from "./text";

type Item = Schema<"ListedItem">;

/** An operation's instances, in the order of its plan. */
export function Items({ operation }: { operation: Summary }) {
  const [text, states] = [useOperationText(), useStateLabels()];
  const [urlParams, change] = useUrlParams();
  const state = knownValues(urlParams, "state", ITEM_STATES).slice(0, 1);
  const items = usePages("/operations/{operation}/items", { operation: operation.id, state }, { keep: true });
  const linkTo = (item: Item, task?: string) => links.instance({ ...item, id: item.instance }, task);

  const columns: TableProps<Item>["columns"] = [
    {
      title: text.workflow,
      render: (_, { space, workflow }) => (
        <Link to={links.workflow(space, workflow)} title={`${space}/${workflow}`}>
          {workflow}
        </Link>
      ),
    },
    {
      title: text.bizdate,
      className: "nowrap",
      render: (_, item) => (item.instance == null ? item.bizdate : <Link to={linkTo(item)}>{item.bizdate}</Link>),
    },
    { title: text.slot, className: "nowrap", render: (_, item) => shortTime(item.slot) },
    {
      title: text.state,
      // The plan counts a frozen or suspended instance as running, so show both states.
      render: (_, { state, instance_state: now }) => (
        <span className="tags">
          <StateTag state={state} />
          {state === "running" && now && now !== state && <StateTag state={now} />}
        </span>
      ),
    },
    {
      title: text.note,
      width: "40%",
      render: (_, item) =>
        item.failure ? (
          <FailedTask failure={item.failure} to={linkTo(item, item.failure.task)} />
        ) : (
          <span className="lines">{item.note}</span>
        ),
    },
  ];
  const offered = ITEM_STATES.filter((each) => operation.counts[each] || state.includes(each));
  const filter = (
    <>
      <Link to={`/runs?operation=${operation.id}`}>{text.itsRuns}</Link>
      <Radio.Group
        aria-label={text.state}
        size="small"
        optionType="button"
        value={state[0] ?? ""}
        onChange={(event) => change({ state: event.target.value })}
        options={[{ value: "", label: text.all }, ...offered.map((value) => ({ value, label: states[value] }))]}
      />
    </>
  );
  return (
    <Panel title={text.instances} extra={filter}>
      <QueryTable
        query={items}
        empty={state[0] && !operation.counts[state[0]] ? text.noItems : text.purged}
        rowKey={(item) => `${item.space}/${item.workflow} ${item.slot} ${item.id}`}
        columns={columns}
      />
    </Panel>
  );
}
