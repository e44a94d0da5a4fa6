import { useQuery } from "@tanstack/react-query";
import { Checkbox, Form, InputNumber } from "antd";
import { useState } from "react";
import { post, type Schema } from "@/api/client";
import { defineText, useCommonText } from "@/shared/i18n/text";
import { useCurrentUser } from "@/shared/session";
import { LinkButton } from "@/shared/ui/buttons";
import { TextField } from "@/shared/ui/formFields";
import { Panel } from "@/shared/ui/Page";
import { QueryTable } from "@/shared/ui/tables";
import { AddButton, Dash, Hint, RemoveButton, Tag, type SpaceTabProps } from "../parts";
import { ChangeDialog } from "./ChangeDialog";
import { TestResult, useConnectionTests } from "./connectionTests";
import { SecretDialog, Secrets } from "./Secrets";
import { SpaceFile, type Settings } from "./SpaceFile";

const useText = defineText({
  databases: ["Databases", "数据库"],
  hint: [
    "A change applies to every attempt that starts afterwards. A test connects from the server's machine.",
    "修改对之后启动的所有任务生效。连通性测试从服务器所在机器发起。",
  ],
  add: ["Add connection", "添加数据连接"],
  edit: (name: string) => [`Connection ${name}`, `编辑数据连接 ${name}`],
  remove: (name: string) => [`Remove the connection ${name}?`, `移除数据连接 ${name}？`],
  removes: ["The database, and the secret with its password, stay.", "数据库本身和保存密码的密钥不受影响。"],
  url: ["URL", "连接地址"],
  urlForms: (forms: string[]) => [`${forms.join(", ")}. No password.`, `${forms.join("、")}。请勿包含密码。`],
  embedded: ["The embedded DuckDB", "内置 DuckDB"],
  secretName: ["Name of the password's secret", "密码所在的密钥名"],
  secretHint: ["Such as DW_PASSWORD. Its value is set afterwards.", "例如 DW_PASSWORD，密码的值稍后设置。"],
  environment: ["from the environment", "来自环境变量"],
  missing: ["not set", "未设置"],
  set: ["Set password", "设置密码"],
  limit: ["Tasks at once", "任务并发数"],
  users: ["Workflows", "在用工作流"],
  default: ["default", "默认"],
  isDefault: ["Use it for SQL tasks that name no connection", "作为默认数据连接（未指定数据连接的 SQL 任务使用）"],
  taken: ["There is a connection of that name already", "已有同名数据连接"],
  affects: (count: number) => [
    `Online workflows that use it from their next attempt: ${count}.`,
    `有 ${count} 个已上线的工作流使用此数据连接，之后启动的任务将采用新配置。`,
  ],
  works: ["Connected", "连接成功"],
  fails: ["Not connected", "连接失败"],
});

type Connection = Schema<"ConnectionView">;

export function Connections({ space, role }: SpaceTabProps) {
  return (
    <>
      <SpaceFile space={space} mayChange={role === "admin"}>
        {(settings, canChange) => <Databases settings={settings} canChange={canChange} isAdmin={role === "admin"} />}
      </SpaceFile>
      <Secrets space={space} role={role} />
    </>
  );
}

function Databases({ settings, canChange, isAdmin }: { settings: Settings; canChange: boolean; isAdmin: boolean }) {
  const { space } = settings;
  const text = useText();
  const common = useCommonText();
  const me = useCurrentUser();
  const [editing, setEditing] = useState<Connection | "new">();
  const [removing, setRemoving] = useState<string>();
  const [secret, setSecret] = useState<string>();
  // The key includes the file's hash, so that a form never starts from outdated values.
  const query = useQuery({
    queryKey: ["connections", space, settings.hash],
    queryFn: () => post("/connections/list", { space }),
    meta: { live: true },
  });
  const tests = useConnectionTests(settings.hash, async (name) => {
    const [result] = await post("/connections/test", { space, names: [name] });
    return { ok: !!result?.ok, message: result?.message };
  });
  // SQL on a file runs inside the server, so only administrators may test it, unless the space is isolated or trusted.
  const mayTest = ({ is_file }: Connection) => me.is_admin || settings.trusted || !!settings.run_as || !is_file;

  const add = canChange && <AddButton onClick={() => setEditing("new")}>{text.add}</AddButton>;
  return (
    <Panel title={text.databases} extra={add}>
      <Hint>{text.hint}</Hint>
      <QueryTable
        query={query}
        rowKey="name"
        columns={[
          {
            title: common.name,
            render: (_, each) => (
              <span className="nowrap">
                {each.name} {each.default && <Tag tone="busy">{text.default}</Tag>}
              </span>
            ),
          },
          { title: text.type, dataIndex: "title" },
          {
            title: text.url,
            render: (_, { name, url }) => (
              <div className="settings-wrap">
                {url ? <code>{url}</code> : <span className="muted">{text.embedded}</span>}
                <TestResult result={tests.of(name)} good={text.works} bad={text.fails} />
              </div>
            ),
          },
          {
            title: text.password,
            render: (_, { password, password_env }) =>
              password_env ? (
                <span className="settings-list">
                  <code>{password_env}</code>
                  {password === "missing" && <Tag tone="bad">{text.missing}</Tag>}
                  {password === "environment" && <Tag>{text.environment}</Tag>}
                </span>
              ) : (
                <Dash />
              ),
          },
          { title: text.limit, className: "nowrap", render: (_, { limit }) => limit ?? common.unlimited },
          { title: text.users, className: "nowrap", render: (_, { name }) => settings.connections[name] },
        ]}
        actions={(each) => (
          <>
            {isAdmin && each.password === "missing" && (
              <LinkButton onClick={() => setSecret(each.password_env ?? "")}>{text.set}</LinkButton>
            )}
            {mayTest(each) && (
              <LinkButton loading={tests.of(each.name) === "running"} onClick={() => tests.start(each.name)}>
                {common.test}
              </LinkButton>
            )}
            {canChange && <LinkButton onClick={() => setEditing(each)}>{common.edit}</LinkButton>}
            {canChange && <RemoveButton disabled={!each.url} onClick={() => setRemoving(each.name)} />}
          </>
        )}
      />
      {editing && (
        <ConnectionDialog
          settings={settings}
          old={editing === "new" ? undefined : editing}
          onClose={() => setEditing(undefined)}
        />
      )}
      {removing && (
        <ChangeDialog
          title={text.remove(removing)}
          settings={settings}
          send={(options) => post("/settings/connection", { ...options, name: removing, connection: null })}
          note={text.removes}
          onClose={() => setRemoving(undefined)}
        />
      )}
      {secret && <SecretDialog space={space} name={secret} onClose={() => setSecret(undefined)} />}
    </Panel>
  );
}

function ConnectionDialog({ settings, old, onClose }: { settings: Settings; old?: Connection; onClose: () => void }) {
  const text = useText();
  const isEmbedded = !!old && !old.url;
  const users = old && settings.connections[old.name];
  const isFree = async (_: unknown, name: string) => {
    if (!old && Object.hasOwn(settings.connections, name)) throw new Error(text.taken);
  };
  return (
    <ChangeDialog<Connection>
      title={old ? text.edit(old.name) : text.add}
      settings={settings}
      initial={old}
      send={(options, { name, url, password_env, limit, default: isDefault }) => {
        const connection = { url: url || null, password_env: password_env || null, limit };
        return post("/settings/connection", { ...options, name, connection, default: isDefault });
      }}
      note={users ? text.affects(users) : undefined}
      onClose={onClose}
    >
      {() => (
        <>
          <TextField name="name" label={text.name} rules={[{ required: true }, { validator: isFree }]} hidden={!!old} />
          {!isEmbedded && (
            <TextField name="url" label={text.url} required extra={text.urlForms(settings.url_examples)} mono />
          )}
          <div className="settings-pair">
            {!isEmbedded && <TextField name="password_env" label={text.secretName} extra={text.secretHint} mono />}
            <Form.Item name="limit" label={text.limit}>
              <InputNumber min={1} max={1_000_000} precision={0} placeholder={text.unlimited} />
            </Form.Item>
          </div>
          <Form.Item name="default" valuePropName="checked">
            <Checkbox disabled={isEmbedded && old.default}>{text.isDefault}</Checkbox>
          </Form.Item>
        </>
      )}
    </ChangeDialog>
  );
}
