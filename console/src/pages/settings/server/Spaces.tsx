import { Form, InputNumber, Select } from "antd";
import { useState } from "react";
import { Link } from "react-router";
import { post, type PostFields, type Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { useCurrentUser } from "@/shared/session";
import { LinkButton } from "@/shared/ui/buttons";
import { FormDialog } from "@/shared/ui/FormDialog";
import { CheckboxField } from "@/shared/ui/formFields";
import { Panel } from "@/shared/ui/Page";
import { QueryResult } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";
import { Dash, Hint, Tag } from "../parts";
import { useRoleLabels } from "../roles";
import { ChangeDialog } from "../space/ChangeDialog";
import { useSettings } from "../space/SpaceFile";

const useText = defineText({
  hint: [
    "A priority or limit set here applies at once, and overrides dawnline.yaml until it is reset. Create a space in the Editor.",
    "在此设置的优先级和并发数立即生效，并一直优先于 dawnline.yaml，直到恢复为文件中的值。可在“开发”中新建作业空间。",
  ],
  empty: [
    "You have no role in any space. Ask a space's admin for one.",
    "你还不是任何作业空间的成员，请联系空间管理员。",
  ],
  none: ["There is no space yet. Create one in the Editor.", "还没有作业空间。请在“开发”中新建。"],
  priority: ["Priority", "优先级"],
  tasks: ["Tasks at once", "任务并发数"],
  instances: ["Instances at once", "实例并发数"],
  lowerFirst: ["Lower goes first, among spaces.", "数字越小，在各空间之间越优先。"],
  runs: ["Tasks run", "任务运行方式"],
  runAs: (user: string) => [`As OS user ${user}`, `以系统用户 ${user} 运行`],
  queue: (queue: string) => [`On queue ${queue}`, `在队列 ${queue} 上运行`],
  trusted: ["Trusted", "受信任"],
  trustedMeans: [
    "Its developers may write what runs under the server's own account",
    "开发者可以编写以服务器自身账号运行的任务",
  ],
  guarded: ["As the server", "以服务器账号运行"],
  guardedMeans: [
    "Only a server administrator may write scripts and SQL on the embedded warehouse",
    "只有系统管理员可以编写脚本和内置数仓的 SQL",
  ],
  yourRole: ["Your role", "我的角色"],
  live: ["set here", "在线设置"],
  inFile: (value: string) => [`dawnline.yaml has: ${value}`, `dawnline.yaml 中的值：${value}`],
  follow: (value: string) => [`As in dawnline.yaml (${value})`, `沿用 dawnline.yaml（${value}）`],
  limits: ["Limits", "并发设置"],
  limitsOf: (space: string) => [`Limits of ${space}`, `${space} 的并发设置`],
  running: ["Running tasks finish, whatever the new limit.", "调低并发数不会中断正在运行的任务。"],
  zoneOf: (space: string) => [`Time zone of ${space}`, `${space} 的时区`],
  zoneNote: [
    "Schedules keep their clock times and follow the new zone, unless a workflow names its own.",
    "调度的钟点不变，改按新时区计算；单独设置了时区的工作流不受影响。",
  ],
});

type Space = Schema<"SpaceView">;
type Key = Space["live"][number];
const KEYS: Key[] = ["priority", "tasks", "instances"];

export function Spaces() {
  const text = useText();
  const roles = useRoleLabels();
  const me = useCurrentUser();
  const [limiting, setLimiting] = useState<Space>();
  const [zoning, setZoning] = useState<string>();
  const shown = (value: number | null) => String(value ?? text.unlimited);
  return (
    <Panel>
      <QueryResult query={useGet("/spaces")}>
        {(spaces) => (
          <>
            <p className="muted" style={{ margin: "0 0 10px" }}>
              {text.hint}
            </p>
            <DataTable
              rowKey="name"
              dataSource={spaces}
              empty={me.is_admin ? text.none : text.empty}
              columns={[
                {
                  title: text.space,
                  render: (_, { name, description }) => (
                    <>
                      <Link to={`/settings/members?${new URLSearchParams({ space: name })}`}>{name}</Link>
                      {description && <div className="lines muted">{description}</div>}
                    </>
                  ),
                },
                { title: text.timezone, dataIndex: "timezone" },
                ...KEYS.map((key) => ({
                  title: text[key],
                  render: (_: unknown, space: Space) => (
                    <span className="settings-list">
                      {shown(space[key])}
                      {space.live.includes(key) && (
                        <Tag tone="busy" title={text.inFile(shown(space.applied[key]))}>
                          {text.live}
                        </Tag>
                      )}
                    </span>
                  ),
                })),
                { title: text.runs, render: (_, space) => <Trust space={space} /> },
                {
                  title: text.yourRole,
                  render: (_, { role }) => roles[me.is_admin ? "serverAdmin" : (role ?? "guest")],
                },
              ]}
              actions={
                spaces.some((each) => each.role === "admin") &&
                ((space) =>
                  space.role === "admin" && (
                    <>
                      <LinkButton onClick={() => setLimiting(space)}>{text.limits}</LinkButton>
                      <LinkButton onClick={() => setZoning(space.name)}>{text.timezone}</LinkButton>
                    </>
                  ))
              }
            />
          </>
        )}
      </QueryResult>
      {limiting && <LimitsDialog space={limiting} onClose={() => setLimiting(undefined)} />}
      {zoning && <ZoneDialog space={zoning} onClose={() => setZoning(undefined)} />}
    </Panel>
  );
}

function Trust({ space: { trust } }: { space: Space }) {
  const text = useText();
  if (!trust) return <Dash />;
  return (
    <span className="settings-list">
      {trust.run_as && <Tag tone="good">{text.runAs(trust.run_as)}</Tag>}
      {trust.queue && <Tag tone="good">{text.queue(trust.queue)}</Tag>}
      {!trust.run_as && !trust.queue && <Tag title={trust.trusted ? "" : text.guardedMeans}>{text.guarded}</Tag>}
      {trust.trusted && (
        <Tag tone="warn" title={text.trustedMeans}>
          {text.trusted}
        </Tag>
      )}
    </span>
  );
}

type Limits = Record<Key, number | null> & Record<`${Key}Follows`, boolean>;

function LimitsDialog({ space, onClose }: { space: Space; onClose: () => void }) {
  const text = useText();
  const keys = useCurrentUser().is_admin ? KEYS : KEYS.filter((key) => key !== "priority");
  const initial = Object.fromEntries(
    keys.flatMap((key) => [
      [key, space[key]],
      [`${key}Follows`, !space.live.includes(key)],
    ]),
  );

  /** Sends only the changed values, so that another user's change to a different value is kept. */
  async function submit(values: Limits) {
    const isLive = (key: Key) => space.live.includes(key);
    const reset = keys.filter((key) => values[`${key}Follows`] && isLive(key));
    const set = keys.filter((key) => !values[`${key}Follows`] && (!isLive(key) || values[key] !== space[key]));
    const given = Object.fromEntries(set.map((key) => [key, values[key] ?? "unlimited"]));
    if (reset.length || set.length)
      await post("/spaces", { space: space.name, reset, ...given } as PostFields<"/spaces">);
  }

  return (
    <FormDialog<Limits> title={text.limitsOf(space.name)} initial={initial} submit={submit} onClose={onClose}>
      {(values) => (
        <>
          <Hint>{text.running}</Hint>
          {keys.map((key) => (
            <div key={key} className="settings-pair">
              <Form.Item
                name={key}
                label={text[key]}
                extra={key === "priority" && text.lowerFirst}
                rules={[{ required: key === "priority" && !values.priorityFollows }]}
              >
                <InputNumber
                  disabled={values[`${key}Follows`]}
                  precision={0}
                  min={key === "priority" ? -1_000_000 : 1}
                  max={1_000_000}
                  placeholder={key === "priority" ? "" : text.unlimited}
                />
              </Form.Item>
              <CheckboxField name={`${key}Follows`} style={{ paddingTop: 29 }}>
                {text.follow(String(space.applied[key] ?? text.unlimited))}
              </CheckboxField>
            </div>
          ))}
        </>
      )}
    </FormDialog>
  );
}

function ZoneDialog({ space, onClose }: { space: string; onClose: () => void }) {
  const text = useText();
  const query = useSettings(space);
  if (!query.data) return query.error && <QueryResult query={query}>{() => null}</QueryResult>;
  const zones = new Set([query.data.timezone, "UTC", ...Intl.supportedValuesOf("timeZone")]);
  return (
    <ChangeDialog<{ timezone: string }>
      title={text.zoneOf(space)}
      settings={query.data}
      initial={{ timezone: query.data.timezone }}
      send={(options, values) => post("/settings/timezone", { ...options, ...values })}
      note={text.zoneNote}
      onClose={onClose}
    >
      {() => (
        <Form.Item name="timezone" label={text.timezone} extra={text.zoneNote}>
          <Select showSearch options={[...zones].map((value) => ({ value }))} />
        </Form.Item>
      )}
    </ChangeDialog>
  );
}
