import { Input } from "antd";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { usePages } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { shortTime } from "@/shared/times";
import { Panel } from "@/shared/ui/Page";
import { QueryTable } from "@/shared/ui/tables";
import { useUrlParams } from "@/shared/useUrlParams";
import { Dash, Hint, Tag, type SpaceTabProps } from "../parts";

const useText = defineText({
  datasets: ["Datasets", "数据集"],
  hint: [
    "A dataset names a table and its key. One online workflow owns and updates it, and an update can start others.",
    "数据集对应一张表及其主键，由一个已上线的工作流负责更新；更新后可以触发其他工作流。",
  ],
  empty: ["This space has no datasets. Create one in the Editor.", "此空间还没有数据集。可在“开发”中新建。"],
  noMatch: ["No name matches.", "没有名称匹配的结果。"],
  table: ["Table", "表"],
  key: ["Key", "主键"],
  owner: ["Updated by", "产出工作流"],
  readers: ["Read by", "下游工作流"],
  started: ["started by it", "由它触发"],
  more: (count: number) => [`and ${count} more`, `另有 ${count} 个`],
  updated: ["Last update", "最近更新"],
  never: ["None yet", "尚未更新"],
  transforms: ["Transforms", "数据转换"],
  noTransforms: [
    "This space has no transforms. A transform is SQL that makes datasets from other datasets, in a file under transforms/.",
    "此空间还没有数据转换。数据转换是从若干数据集生成其他数据集的 SQL，放在项目的 transforms/ 目录下。",
  ],
  inputs: ["Reads", "输入"],
  outputs: ["Writes", "输出"],
  user: ["Applied by", "所属工作流"],
  edited: ["edited here", "有在线修改"],
});

/** These queries scan all of the space's workflows, so they poll slowly. */
const SELDOM = { keep: true, everyMs: 15_000 };

export function Datasets({ space }: SpaceTabProps) {
  const text = useText();
  const [urlParams, change] = useUrlParams();
  const search = urlParams.get("search") ?? "";
  const datasets = usePages("/datasets", { space, search }, SELDOM);
  const transforms = usePages("/transforms", { space, search }, SELDOM);
  const workflow = (name: string | null) => (name ? <Link to={links.workflow(space, name)}>{name}</Link> : <Dash />);
  const finder = (
    <Input.Search
      aria-label={text.search}
      placeholder={text.search}
      defaultValue={search}
      onSearch={(typed) => change({ search: typed.trim() })}
      style={{ width: 240 }}
    />
  );
  return (
    <>
      <Panel title={text.datasets} extra={finder}>
        <Hint>{text.hint}</Hint>
        <QueryTable
          query={datasets}
          rowKey="path"
          empty={search ? text.noMatch : text.empty}
          columns={[
            { title: text.name, width: "24%", render: (_, each) => <Named item={each} /> },
            {
              title: text.table,
              render: (_, { table, connection }) => (
                <>
                  <code>{table}</code>
                  <div className="muted">{connection}</div>
                </>
              ),
            },
            { title: text.key, render: (_, { key }) => (key.length ? <code>{key.join(", ")}</code> : <Dash />) },
            { title: text.owner, render: (_, { owner }) => workflow(owner) },
            {
              title: text.readers,
              render: (_, { readers, more_readers }) => (
                <>
                  {readers.map((each) => (
                    <div key={each.workflow} className="settings-list">
                      {workflow(each.workflow)}
                      {each.is_started && <Tag tone="busy">{text.started}</Tag>}
                    </div>
                  ))}
                  {more_readers > 0 && <span className="muted">{text.more(more_readers)}</span>}
                  {!readers.length && <Dash />}
                </>
              ),
            },
            {
              title: text.updated,
              className: "nowrap",
              render: (_, { updated, bizdate }) =>
                updated ? (
                  <>
                    {shortTime(updated)}
                    <div className="muted">
                      {text.bizdate} {bizdate}
                    </div>
                  </>
                ) : (
                  <span className="muted">{text.never}</span>
                ),
            },
          ]}
        />
      </Panel>
      <Panel title={text.transforms}>
        <QueryTable
          query={transforms}
          rowKey="path"
          empty={search ? text.noMatch : text.noTransforms}
          columns={[
            { title: text.name, width: "24%", render: (_, each) => <Named item={each} /> },
            { title: text.inputs, render: (_, { inputs }) => inputs.join(", ") || <Dash /> },
            { title: text.outputs, render: (_, { outputs }) => outputs.join(", ") || <Dash /> },
            { title: text.user, render: (_, { owner }) => workflow(owner) },
          ]}
        />
      </Panel>
    </>
  );
}

function Named({ item }: { item: Schema<"DatasetView"> | Schema<"TransformView"> }) {
  const text = useText();
  return (
    <>
      <span className="settings-list">
        {item.name} {item.edited && <Tag tone="warn">{text.edited}</Tag>}
      </span>
      <div className="muted lines">{item.problem ?? item.description}</div>
    </>
  );
}
