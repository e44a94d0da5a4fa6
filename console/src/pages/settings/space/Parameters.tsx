import { Form, Input, Radio, Select } from "antd";
import { useState } from "react";
import { post, type Schema } from "@/api/client";
import { defineText, useCommonText } from "@/shared/i18n/text";
import { hasRole } from "@/shared/session";
import { LinkButton } from "@/shared/ui/buttons";
import { TextField } from "@/shared/ui/formFields";
import { Panel } from "@/shared/ui/Page";
import { DataTable } from "@/shared/ui/tables";
import { AddButton, Dash, Hint, RemoveButton, Tag, type SpaceTabProps } from "../parts";
import { ChangeDialog } from "./ChangeDialog";
import { SpaceFile, type Settings } from "./SpaceFile";

const useText = defineText({
  title: ["Parameters of the space", "空间参数"],
  hint: [
    "Every workflow has these parameters, unless it declares one with the same name. They are part of each version, so a change makes new versions.",
    "对空间内所有工作流生效，工作流中的同名参数优先。参数是版本的一部分，修改后会产生新版本。",
  ],
  empty: ["This space has no parameters.", "此空间还没有参数。"],
  add: ["Add parameter", "添加参数"],
  edit: (name: string) => [`Parameter ${name}`, `编辑参数 ${name}`],
  remove: (name: string) => [`Remove the parameter ${name}?`, `移除参数 ${name}？`],
  removes: [
    "A script that reads it as an environment variable will find none; that cannot be checked beforehand.",
    "以环境变量方式读取它的脚本将取不到值，这一点无法提前检查。",
  ],
  taken: ["There is a parameter of that name already", "已有同名参数"],
  text: ["Text", "文本"],
  number: ["Number", "数字"],
  date: ["Date", "日期"],
  sql: ["SQL fragment", "SQL 片段"],
  unescaped: ["The value is inserted into SQL without escaping.", "将原样拼入 SQL，不做转义。"],
  value: ["Value", "参数值"],
  source: ["Its value is", "取值方式"],
  constant: ["A constant", "常量"],
  query: ["A query's result", "SQL 返回值"],
  given: ["Given for each run", "每次运行时填写"],
  macros: ["The value may contain date macros, such as $[yyyy-MM-dd].", "可以使用日期宏，例如 $[yyyy-MM-dd]。"],
  scheduled: ["Value for the timer's runs", "定时调度时的值"],
  sameValue: ["The same", "同上"],
  forTimer: ["timer", "定时调度"],
  statement: ["Query", "查询语句"],
  firstCell: ["Its first cell is the value. It is read once in a run.", "取结果的第一行第一列，每次运行查询一次。"],
  byDefault: ["The default", "默认数据连接"],
  overridden: (name: string) => [
    `On this server the environment "${name}" gives it another value, which stays.`,
    `本服务器所用的环境“${name}”为它指定了另一个值，该值保持不变。`,
  ],
});

type Parameter = Schema<"ParameterView">;
type Values = Parameter & { source: (typeof SOURCES)[number] };
const TYPES = ["text", "number", "date", "sql"] as const;
const SOURCES = ["constant", "query", "given"] as const;

export function Parameters({ space, role }: SpaceTabProps) {
  const text = useText();
  const common = useCommonText();
  const [editing, setEditing] = useState<Parameter | "new">();
  const [removing, setRemoving] = useState<string>();
  return (
    <SpaceFile space={space} mayChange={hasRole(role, "developer")}>
      {(settings, canChange) => (
        <Panel
          title={text.title}
          extra={canChange && <AddButton onClick={() => setEditing("new")}>{text.add}</AddButton>}
        >
          <Hint>{text.hint}</Hint>
          <DataTable
            rowKey="name"
            dataSource={settings.parameters}
            empty={text.empty}
            columns={[
              { title: common.name, render: (_, { name }) => <code>{name}</code> },
              { title: text.type, className: "nowrap", render: (_, { type }) => text[type] },
              {
                title: text.value,
                width: "36%",
                render: (_, each) => <Value parameter={each} environment={settings.environment} />,
              },
              {
                title: common.description,
                width: "30%",
                render: (_, { description }) => (description ? <span className="lines">{description}</span> : <Dash />),
              },
            ]}
            actions={
              canChange &&
              ((each) => (
                <>
                  <LinkButton onClick={() => setEditing(each)}>{common.edit}</LinkButton>
                  <RemoveButton onClick={() => setRemoving(each.name)} />
                </>
              ))
            }
          />
          {editing && (
            <ParameterDialog
              settings={settings}
              old={editing === "new" ? undefined : editing}
              onClose={() => setEditing(undefined)}
            />
          )}
          {removing && (
            <ChangeDialog
              title={text.remove(removing)}
              settings={settings}
              send={(options) => post("/settings/parameter", { ...options, name: removing, parameter: null })}
              note={text.removes}
              onClose={() => setRemoving(undefined)}
            />
          )}
        </Panel>
      )}
    </SpaceFile>
  );
}

function Value({ parameter, environment }: { parameter: Parameter; environment: string | null }) {
  const text = useText();
  const { value, query, connection, scheduled, environment_value } = parameter;
  const line = (label: string | null, content: string | null) =>
    content !== null && (
      <div>
        {label && <Tag>{label}</Tag>} <code className="lines">{content || '""'}</code>
      </div>
    );
  return (
    <>
      {value === null && query === null && <span className="muted">{text.given}</span>}
      {line(null, value)}
      {line(connection ? `${text.statement} · ${connection}` : text.statement, query)}
      {line(text.forTimer, scheduled)}
      {line(environment, environment_value)}
    </>
  );
}

function ParameterDialog({ settings, old, onClose }: { settings: Settings; old?: Parameter; onClose: () => void }) {
  const text = useText();
  const isFree = async (_: unknown, name: string) => {
    if (!old && settings.parameters.some((each) => each.name === name)) throw new Error(text.taken);
  };
  const source = old?.query ? "query" : old?.value === null ? "given" : "constant";
  return (
    <ChangeDialog<Values>
      title={old ? text.edit(old.name) : text.add}
      settings={settings}
      initial={{ type: "text", ...old, source }}
      send={(options, { name, source, type, value, scheduled, query, connection, description }) => {
        const own = source === "constant" ? { value: value ?? "" } : { query, connection };
        // An empty field means no value, unless the file already has an empty value for the timer.
        const timer = scheduled || (old?.scheduled === "" ? scheduled : null);
        const parameter = { type, ...own, scheduled: timer, description };
        return post("/settings/parameter", { ...options, name, parameter });
      }}
      note={old?.environment_value == null ? undefined : text.overridden(settings.environment ?? "")}
      onClose={onClose}
    >
      {(values) => (
        <>
          <div className="settings-pair">
            <TextField
              name="name"
              label={text.name}
              rules={[{ required: true }, { validator: isFree }]}
              hidden={!!old}
              mono
            />
            <Form.Item name="type" label={text.type} extra={values.type === "sql" && text.unescaped}>
              <Select options={TYPES.map((value) => ({ value, label: text[value] }))} />
            </Form.Item>
          </div>
          <Form.Item name="source" label={text.source}>
            <Radio.Group options={SOURCES.map((value) => ({ value, label: text[value] }))} />
          </Form.Item>
          {values.source === "constant" && (
            <Form.Item name="value" label={text.value} extra={text.macros}>
              <Input.TextArea className="mono" rows={2} />
            </Form.Item>
          )}
          {values.source === "query" ? (
            <>
              <Form.Item name="query" label={text.statement} rules={[{ required: true }]} extra={text.firstCell}>
                <Input.TextArea className="mono" rows={3} />
              </Form.Item>
              <Form.Item name="connection" label={text.connection}>
                <Select
                  allowClear
                  placeholder={text.byDefault}
                  options={Object.keys(settings.connections).map((value) => ({ value }))}
                />
              </Form.Item>
            </>
          ) : (
            <Form.Item name="scheduled" label={text.scheduled}>
              <Input className="mono" placeholder={values.source === "constant" ? text.sameValue : ""} />
            </Form.Item>
          )}
          <Form.Item name="description" label={text.description}>
            <Input.TextArea rows={2} />
          </Form.Item>
        </>
      )}
    </ChangeDialog>
  );
}
