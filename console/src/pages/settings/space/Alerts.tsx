import { Checkbox, Form, Radio } from "antd";
import { useState } from "react";
import { post, type Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText, useCommonText } from "@/shared/i18n/text";
import { hasRole } from "@/shared/session";
import { LinkButton } from "@/shared/ui/buttons";
import { TextField } from "@/shared/ui/formFields";
import { Panel } from "@/shared/ui/Page";
import { DataTable } from "@/shared/ui/tables";
import { AddButton, Hint, RemoveButton, Tag, type SpaceTabProps } from "../parts";
import { useAlertKinds, type AlertKind } from "./alertKinds";
import { ChangeDialog } from "./ChangeDialog";
import { TestResult, useConnectionTests } from "./connectionTests";
import { Outbox } from "./Outbox";
import { SecretDialog } from "./Secrets";
import { SpaceFile, type Settings } from "./SpaceFile";

const useText = defineText({
  rules: ["Rules", "告警规则"],
  hint: [
    "These rules apply to every workflow of the space, in addition to its own rules. An address gets one alert per root cause.",
    "对空间内所有工作流生效，工作流自己的规则另外叠加。同一根因对同一地址只通知一次。",
  ],
  empty: [
    "The space has no rules, so only workflows with their own rules send alerts.",
    "此空间还没有告警规则；只有自带规则的工作流失败时才会通知。",
  ],
  add: ["Add rule", "添加规则"],
  edit: ["Alert rule", "编辑告警规则"],
  remove: ["Remove this rule?", "移除这条告警规则？"],
  removes: [
    "The address no longer gets these alerts, unless another rule sends them.",
    "除非另有规则，该地址将不再收到这些告警。",
  ],
  to: ["Address", "通知地址"],
  on: ["Alert types", "告警类型"],
  includes: [
    '"Failed" includes timeouts; "Not triggered" includes held slots and the calendar.',
    "“运行失败”包含超时；“未触发”包含暂缓的周期和日历到期。",
  ],
  language: ["Language", "消息语言"],
  where: ["The address is", "地址保存方式"],
  inSecret: ["In a secret", "保存在密钥中"],
  inFile: ["Written in dawnline.yaml", "写在 dawnline.yaml 中"],
  secret: ["Name of the secret", "密钥名"],
  secretHint: [
    "Such as ONCALL_URL, for a chat robot, a webhook or any address with a token. Its value is set afterwards.",
    "例如 ONCALL_URL，适用于群机器人、Webhook 等带令牌的地址。地址的值稍后设置。",
  ],
  plainHint: [
    "Only an address without a token or password, such as mailto://relay.example.com?from=etl@example.com&to=bi@example.com.",
    "只能填写不含令牌或密码的地址，例如 mailto://relay.example.com?from=etl@example.com&to=bi@example.com。",
  ],
  noSecret: ["no such secret", "密钥未设置"],
  noSecretMeans: [
    "It works only if the server's environment has this variable",
    "只有服务器环境中存在同名变量时才能发送",
  ],
  set: ["Set address", "设置地址"],
  test: ["Send a test", "发送测试"],
  sent: ["Test sent", "测试消息已发送"],
  notSent: ["Not sent", "发送失败"],
});

type Rule = Schema<"RuleView">;
const LANGUAGES = { en: "English", zh: "中文" };
const USUAL: AlertKind[] = ["failed", "not_triggered", "suspended", "late", "deadline", "recovered"];

export function Alerts({ space, role }: SpaceTabProps) {
  return (
    <>
      <SpaceFile space={space} mayChange={role === "admin"}>
        {(settings, canChange) => <Rules settings={settings} canChange={canChange} role={role} />}
      </SpaceFile>
      <Outbox space={space} />
    </>
  );
}

function Rules({ settings, canChange, role }: { settings: Settings; canChange: boolean; role: SpaceTabProps["role"] }) {
  const { space } = settings;
  const text = useText();
  const common = useCommonText();
  const kinds = useAlertKinds();
  const [editing, setEditing] = useState<{ index?: number; rule?: Rule }>();
  const [removing, setRemoving] = useState<number>();
  const [secret, setSecret] = useState<string>();
  const secrets = useGet("/secrets", { space }, { enabled: hasRole(role, "developer") }).data;
  const lacksSecret = ({ to_env }: Rule) => to_env && secrets?.every((each) => each.name !== to_env);
  const tests = useConnectionTests(settings.hash, async (channel) => {
    const [result] = await post("/alerts/test", { space, channel });
    return { ok: !!result?.sent, message: result?.error };
  });
  return (
    <Panel title={text.rules} extra={canChange && <AddButton onClick={() => setEditing({})}>{text.add}</AddButton>}>
      <Hint>{text.hint}</Hint>
      <DataTable
        rowKey="index"
        dataSource={settings.alerts.map((rule, index) => ({ ...rule, index }))}
        empty={text.empty}
        columns={[
          {
            title: text.to,
            width: "32%",
            render: (_, rule) => (
              <div className="settings-wrap">
                <code>{rule.to ?? rule.to_env}</code>{" "}
                {lacksSecret(rule) && (
                  <Tag tone="warn" title={text.noSecretMeans}>
                    {text.noSecret}
                  </Tag>
                )}
                <TestResult result={tests.of(rule.channel)} good={text.sent} bad={text.notSent} />
              </div>
            ),
          },
          {
            title: text.on,
            render: (_, { on }) => (
              <span className="settings-list">
                {on.map((kind) => (
                  <Tag key={kind}>{kinds[kind]}</Tag>
                ))}
              </span>
            ),
          },
          { title: text.language, className: "nowrap", render: (_, { language }) => LANGUAGES[language] },
        ]}
        actions={
          hasRole(role, "operator") &&
          ((rule) => (
            <>
              {role === "admin" && lacksSecret(rule) && (
                <LinkButton onClick={() => setSecret(rule.to_env ?? "")}>{text.set}</LinkButton>
              )}
              <LinkButton loading={tests.of(rule.channel) === "running"} onClick={() => tests.start(rule.channel)}>
                {text.test}
              </LinkButton>
              {canChange && (
                <LinkButton onClick={() => setEditing({ index: rule.index, rule })}>{common.edit}</LinkButton>
              )}
              {canChange && <RemoveButton onClick={() => setRemoving(rule.index)} />}
            </>
          ))
        }
      />
      {editing && <RuleDialog settings={settings} {...editing} onClose={() => setEditing(undefined)} />}
      {removing !== undefined && (
        <ChangeDialog
          title={text.remove}
          settings={settings}
          send={(options) => post("/settings/alert", { ...options, index: removing, rule: null })}
          note={text.removes}
          onClose={() => setRemoving(undefined)}
        />
      )}
      {secret && <SecretDialog space={space} name={secret} onClose={() => setSecret(undefined)} />}
    </Panel>
  );
}

interface RuleDialogProps {
  settings: Settings;
  index?: number;
  rule?: Rule;
  onClose: () => void;
}

function RuleDialog({ settings, index, rule: old, onClose }: RuleDialogProps) {
  const text = useText();
  const kinds = useAlertKinds();
  const language = document.documentElement.lang === "en" ? "en" : "zh";
  return (
    <ChangeDialog<Rule & { isSecret: boolean }>
      title={old ? text.edit : text.add}
      settings={settings}
      initial={{ on: USUAL, language, ...old, isSecret: !old?.to }}
      send={(options, { on, to, to_env, language }) => {
        // Keep the file's order for the kinds that stay.
        const ordered = [...new Set([...(old?.on ?? []), ...on])].filter((kind) => on.includes(kind));
        return post("/settings/alert", { ...options, index, rule: { on: ordered, to, to_env, language } });
      }}
      onClose={onClose}
    >
      {({ isSecret }) => (
        <>
          <Form.Item name="isSecret" label={text.where}>
            <Radio.Group
              options={[
                { value: true, label: text.inSecret },
                { value: false, label: text.inFile },
              ]}
            />
          </Form.Item>
          {isSecret ? (
            <TextField key="to_env" name="to_env" label={text.secret} required extra={text.secretHint} mono />
          ) : (
            <TextField key="to" name="to" label={text.to} required extra={text.plainHint} mono />
          )}
          <Form.Item label={text.on} extra={text.includes}>
            <Form.Item name="on" noStyle rules={[{ type: "array", min: 1 }]} messageVariables={{ label: text.on }}>
              <Checkbox.Group options={Object.entries(kinds).map(([value, label]) => ({ value, label }))} />
            </Form.Item>
          </Form.Item>
          <Form.Item name="language" label={text.language}>
            <Radio.Group options={Object.entries(LANGUAGES).map(([value, label]) => ({ value, label }))} />
          </Form.Item>
        </>
      )}
    </ChangeDialog>
  );
}
