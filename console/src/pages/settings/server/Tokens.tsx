import { Alert, Button, Form, Modal, Radio, Select } from "antd";
import { useState } from "react";
import { Link } from "react-router";
import { post, type Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { useCurrentUser } from "@/shared/session";
import { LinkButton } from "@/shared/ui/buttons";
import { FormDialog } from "@/shared/ui/FormDialog";
import { TextField } from "@/shared/ui/formFields";
import { Panel } from "@/shared/ui/Page";
import { QueryTable } from "@/shared/ui/tables";
import { useAction } from "@/shared/useAction";
import { WorkflowSelect } from "@/shared/workflows/WorkflowSelect";
import { AddButton, Copyable, Dash, Tag, UtcTime } from "../parts";
import { USER_FIELD_CODES, UserInput } from "../UserInput";

const useText = defineText({
  hint: [
    "For scripts, workers and other systems. Those that you may revoke are listed.",
    "供脚本、执行节点和其他系统调用。这里列出你有权吊销的令牌。",
  ],
  empty: ["There are no tokens that you manage.", "没有你可以管理的令牌。"],
  add: ["New token", "新建令牌"],
  make: ["Make token", "生成令牌"],
  purpose: ["Purpose", "用途"],
  scope: ["For", "范围"],
  created: ["Made", "创建时间"],
  createdBy: ["Made by", "创建人"],
  expires: ["Expires", "有效期"],
  used: ["Last used", "最近使用"],
  never: ["Never", "永久有效"],
  unused: ["Not yet", "从未使用"],
  expired: ["Expired", "已过期"],
  days: (count: number) => [`In ${count} days`, `${count} 天`],
  user: ["Personal", "个人"],
  trigger: ["Trigger", "触发器"],
  metrics: ["Metrics", "监控指标"],
  admin: ["Server", "服务器"],
  userMay: ["The token has its user's current permissions.", "拥有所属用户当前的全部权限。"],
  workerMay: ["It can only serve these queues.", "只能领取指定队列的任务。"],
  triggerMay: ["It can only start this workflow.", "只能触发指定的工作流。"],
  metricsMay: ["It can only read /metrics.", "只能读取 /metrics。"],
  owner: ["User", "所属用户"],
  queues: ["Queues", "队列"],
  revoke: ["Revoke", "吊销"],
  revoked: ["Revoked", "已吊销"],
  revokeTitle: (name: string) => [`Revoke the token ${name}?`, `吊销令牌 ${name}？`],
  revokes: ["Whatever uses it is refused from its next request.", "使用此令牌的程序从下一次请求起将被拒绝。"],
  revokesWorker: [
    "Workers that use it stop their running tasks, and exit.",
    "使用此令牌的执行节点将终止正在运行的任务并退出。",
  ],
  made: (name: string) => [`Token ${name}`, `令牌 ${name}`],
  once: ["Copy it now. It is not shown again.", "请立即复制保存，关闭后无法再次查看。"],
  usage: ["With it in DAWNLINE_TOKEN:", "将令牌存入 DAWNLINE_TOKEN 后，可以这样使用："],
});

type Token = Schema<"TokenView">;
type Purpose = Exclude<Token["role"], "admin">;
const DAYS = [7, 30, 90, 365];
const FIELD_CODES = {
  ...USER_FIELD_CODES,
  name: ["access.token_exists"],
  trigger: ["runs.unknown_workflow", "runs.ambiguous_workflow", "runs.not_published", "access.needs_role"],
};

export function Tokens() {
  const text = useText();
  const { actIfConfirmed } = useAction();
  const [adding, setAdding] = useState(false);
  const [made, setMade] = useState<Schema<"NewToken">>();
  const query = useGet("/tokens");

  async function revoke({ name, role }: Token) {
    const content = role === "worker" ? text.revokesWorker : text.revokes;
    await actIfConfirmed(
      { title: text.revokeTitle(name), content, verb: text.revoke },
      () => post("/tokens/revoke", { name }),
      text.revoked,
    );
  }

  return (
    <Panel>
      <div className="panel-head">
        <span className="muted">{text.hint}</span>
        <AddButton className="end" onClick={() => setAdding(true)}>
          {text.add}
        </AddButton>
      </div>
      <QueryTable
        query={query}
        rowKey="name"
        empty={text.empty}
        columns={[
          { title: text.name, className: "settings-wrap", dataIndex: "name" },
          { title: text.purpose, render: (_, { role }) => <Tag>{text[role]}</Tag> },
          { title: text.scope, render: (_, token) => <Scope token={token} /> },
          { title: text.createdBy, render: (_, token) => token.created_by ?? <Dash /> },
          { title: text.created, render: (_, { created }) => <UtcTime time={created} /> },
          {
            title: text.expires,
            render: (_, { expires }) =>
              !expires ? (
                text.never
              ) : Date.parse(expires) < query.dataUpdatedAt ? (
                <Tag tone="warn">{text.expired}</Tag>
              ) : (
                <UtcTime time={expires} />
              ),
          },
          {
            title: text.used,
            render: (_, { used }) => (used ? <UtcTime time={used} /> : <span className="muted">{text.unused}</span>),
          },
        ]}
        actions={(token) => (
          <LinkButton danger onClick={() => revoke(token)}>
            {text.revoke}
          </LinkButton>
        )}
      />
      {adding && <TokenDialog onMade={setMade} onClose={() => setAdding(false)} />}
      {made && <ShownOnce token={made} onClose={() => setMade(undefined)} />}
    </Panel>
  );
}

function Scope({ token: { trigger, user, queues } }: { token: Token }) {
  const [space = "", name = ""] = trigger?.split("/") ?? [];
  return trigger ? <Link to={links.workflow(space, name)}>{trigger}</Link> : user || queues.join(", ") || <Dash />;
}

interface Values {
  name: string;
  purpose: Purpose;
  days: number;
  user?: string;
  queues?: string[];
  trigger?: string;
}

function TokenDialog({ onMade, onClose }: { onMade: (token: Schema<"NewToken">) => void; onClose: () => void }) {
  const text = useText();
  const me = useCurrentUser();
  const queues = useGet("/workers", undefined, { enabled: me.is_admin, everyMs: 60_000 }).data?.queues ?? [];
  const purposes: Purpose[] = me.is_admin
    ? ["user", "worker", "trigger", "metrics"]
    : Object.values(me.roles).includes("admin")
      ? ["user", "trigger"]
      : ["user"];
  async function submit({ purpose, days, ...rest }: Values) {
    onMade(await post("/tokens", { ...rest, metrics: purpose === "metrics", expires_in: days * 86_400 || null }));
  }
  return (
    <FormDialog<Values>
      title={text.add}
      verb={text.make}
      initial={{ purpose: "user", days: 90, user: me.has_password ? me.user : undefined }}
      fieldCodes={FIELD_CODES}
      submit={submit}
      quiet
      onClose={onClose}
    >
      {({ purpose = "user" }) => (
        <>
          <Form.Item name="purpose" label={text.purpose} extra={text[`${purpose}May`]}>
            <Radio.Group options={purposes.map((value) => ({ value, label: text[value] }))} />
          </Form.Item>
          <div className="settings-pair">
            <TextField name="name" label={text.name} required />
            <Form.Item name="days" label={text.expires}>
              <Select
                options={[
                  ...DAYS.map((value) => ({ value, label: text.days(value) })),
                  { value: 0, label: text.never },
                ]}
              />
            </Form.Item>
          </div>
          {purpose === "user" && me.is_admin && (
            <Form.Item name="user" label={text.owner} rules={[{ required: true }]}>
              <UserInput />
            </Form.Item>
          )}
          {purpose === "worker" && (
            <Form.Item name="queues" label={text.queues} rules={[{ required: true }]}>
              <Select
                mode="tags"
                tokenSeparators={[",", " "]}
                options={[...new Set(queues.map(({ name }) => name || "default"))].map((value) => ({ value }))}
              />
            </Form.Item>
          )}
          {purpose === "trigger" && (
            <Form.Item name="trigger" label={text.workflow} rules={[{ required: true }]}>
              <WorkflowSelect />
            </Form.Item>
          )}
        </>
      )}
    </FormDialog>
  );
}

function ShownOnce({ token, onClose }: { token: Schema<"NewToken">; onClose: () => void }) {
  const text = useText();
  const server = new URL(".", location.href).href.replace(/\/$/, "");
  const curl = 'curl -H "Authorization: Bearer $DAWNLINE_TOKEN"';
  const usage = {
    user: `dawnline workflows --server ${server}`,
    admin: `dawnline workflows --server ${server}`,
    worker: `dawnline worker --server ${server} --queue ${token.queues[0]}`,
    trigger: `${curl} --json '{}' ${server}/api/v1/triggers/${encodeURI(token.trigger ?? "")}`,
    metrics: `${curl} ${server}/metrics`,
  };
  const done = (
    <Button type="primary" onClick={onClose}>
      {text.done}
    </Button>
  );
  return (
    <Modal open title={text.made(token.name)} footer={done} onCancel={onClose} mask={{ closable: false }} width={600}>
      <div className="stack">
        <Alert type="warning" showIcon title={text.once} />
        <Copyable label="token" text={token.token} />
        <span className="muted">{text.usage}</span>
        <Copyable label="usage" text={usage[token.role]} />
      </div>
    </Modal>
  );
}
