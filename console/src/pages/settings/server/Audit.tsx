import { Button, Input, Select } from "antd";
import dayjs from "dayjs";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet, usePages } from "@/api/queries";
import { DateRangeFilter } from "@/shared/dates/DateFilter";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { useCurrentUser, useSpace } from "@/shared/session";
import { shortTime } from "@/shared/times";
import { Panel } from "@/shared/ui/Page";
import { QueryTable } from "@/shared/ui/tables";
import { useUrlParams } from "@/shared/useUrlParams";
import { WorkflowSelect } from "@/shared/workflows/WorkflowSelect";
import { Dash, Tag } from "../parts";
import { TOPICS, useAuditText } from "./auditText";

const useText = defineText({
  time: ["Time (UTC)", "时间（UTC）"],
  user: ["User", "用户"],
  describe: ["What was done", "操作内容"],
  topic: ["About", "类别"],
  whole: ["Whole server", "整个系统"],
  from: ["From (UTC)", "开始日期"],
  to: ["To", "结束日期"],
  unknown: ["unknown", "未知用户"],
  operation: (id: number) => [`Operation ${id}`, `操作 ${id}`],
  empty: ["Nothing that was recorded matches.", "没有符合条件的记录。"],
  further: [
    "Nothing among the newest entries matches. There are older ones.",
    "最近的记录中没有符合条件的，可以继续向前查找。",
  ],
  signing: ["Signing in", "登录"],
  users: ["Users", "用户"],
  rights: ["Rights", "权限"],
  spaces: ["Spaces", "空间配置"],
  files: ["Files", "文件"],
  streams: ["Streams", "实时作业"],
  work: ["Runs", "运行"],
  tests: ["Queries and tests", "查询与测试"],
  servers: ["Servers", "服务器"],
});

type Topic = keyof typeof TOPICS;
const ALL_TOPICS = Object.keys(TOPICS) as Topic[];
const FILTERS = ["in", "user", "about", "workflow", "from", "to"];

export function Audit() {
  const text = useText();
  const me = useCurrentUser();
  const describe = useAuditText();
  const [urlParams, change] = useUrlParams();
  const managed = (useGet("/spaces").data ?? []).filter(({ role }) => role === "admin").map(({ name }) => name);
  const inHeader = useSpace();
  const usual = managed.find((name) => name === inHeader) ?? (me.is_admin ? "*" : managed[0]);
  const scope = urlParams.get("in") ?? usual;
  const [user, workflow, from, to] = ["user", "workflow", "from", "to"].map((name) => urlParams.get(name) ?? undefined);
  const topics = ALL_TOPICS.filter((each) => urlParams.getAll("about").includes(each));
  const query = usePages(
    "/audit",
    {
      space: scope === "*" ? undefined : scope,
      user,
      workflow,
      kind: topics.flatMap((each) => TOPICS[each]),
      since: from && `${from} 00:00`,
      until: to && `${dayjs(to).add(1, "day").format("YYYY-MM-DD")} 00:00`,
      limit: 50,
    },
    // A filtered query may scan far back, so it does not refetch after every event.
    { keep: true, everyMs: FILTERS.some((name) => urlParams.has(name)) ? 15_000 : undefined },
  );
  return (
    <Panel>
      <div className="panel-head">
        <Select
          aria-label={text.space}
          showSearch
          value={scope}
          onChange={(chosen) => change({ in: chosen })}
          options={[
            ...(me.is_admin ? [{ value: "*", label: text.whole }] : []),
            ...managed.map((value) => ({ value })),
          ]}
          style={{ width: 140 }}
        />
        <Select
          aria-label={text.topic}
          placeholder={text.topic}
          mode="multiple"
          maxTagCount={1}
          value={topics}
          onChange={(about) => change({ about })}
          options={ALL_TOPICS.map((value) => ({ value, label: text[value] }))}
          style={{ minWidth: 170 }}
        />
        <Input.Search
          key={user}
          aria-label={text.user}
          placeholder={text.user}
          defaultValue={user}
          onSearch={(typed) => change({ user: typed.trim() })}
          style={{ width: 150 }}
        />
        <WorkflowSelect value={workflow} onChange={(chosen?: string) => change({ workflow: chosen })} />
        <DateRangeFilter
          labels={[text.from, text.to]}
          value={[from, to]}
          onChange={([first, last]) => change({ from: first, to: last })}
        />
        {FILTERS.some((name) => urlParams.has(name)) && (
          <Button type="link" onClick={() => change(Object.fromEntries(FILTERS.map((name) => [name, null])))}>
            {text.clear}
          </Button>
        )}
      </div>
      <QueryTable
        query={query}
        rowKey="id"
        empty={query.hasNextPage ? text.further : text.empty}
        columns={[
          { title: text.time, width: 160, className: "nowrap", render: (_, { time }) => shortTime(time) },
          {
            title: text.user,
            width: "12%",
            render: (_, entry) => entry.user || <span className="muted">{text.unknown}</span>,
          },
          { title: text.space, width: "11%", render: (_, { spaces }) => spaces.join(", ") || <Dash /> },
          { title: text.workflow, width: "16%", render: (_, entry) => <Workflow entry={entry} /> },
          {
            title: text.describe,
            render: (_, entry) => (
              <span className="settings-list settings-wrap">
                {/_(failed|refused)$/.test(entry.kind) ? (
                  <Tag tone="bad">{describe(entry)}</Tag>
                ) : (
                  <span>{describe(entry)}</span>
                )}
                {entry.operation !== null && (
                  <Link to={links.operation(entry.operation)}>{text.operation(entry.operation)}</Link>
                )}
              </span>
            ),
          },
        ]}
      />
    </Panel>
  );
}

function Workflow({ entry: { spaces, workflow } }: { entry: Schema<"AuditEntry"> }) {
  return workflow && spaces[0] ? <Link to={links.workflow(spaces[0], workflow, "log")}>{workflow}</Link> : <Dash />;
}
