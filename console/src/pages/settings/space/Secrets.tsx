import { useState } from "react";
import { post } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { LinkButton } from "@/shared/ui/buttons";
import { FormDialog } from "@/shared/ui/FormDialog";
import { NewPasswordField, TextField } from "@/shared/ui/formFields";
import { Panel } from "@/shared/ui/Page";
import { QueryTable } from "@/shared/ui/tables";
import { useAction } from "@/shared/useAction";
import { AddButton, Hint, RemoveButton, Tag, UtcTime, type SpaceTabProps } from "../parts";

const useText = defineText({
  secrets: ["Secrets", "密钥"],
  hint: [
    "Passwords and alert addresses, stored encrypted. A value can be replaced, and is never shown again.",
    "加密保存的密码和告警地址。值只能替换，不会再次显示。",
  ],
  empty: ["This space has no secrets.", "此空间还没有密钥。"],
  add: ["Add secret", "添加密钥"],
  set: (name: string) => [`Set ${name}`, `设置 ${name}`],
  replace: ["Replace", "替换"],
  holds: ["Attempts that start from now on get it.", "之后启动的任务将使用此值。"],
  replaces: ["This replaces the value of the secret of that name.", "已有同名密钥，保存后将替换它的值。"],
  updated: ["Set", "更新时间"],
  stored: ["Stored", "已保存"],
  unreadable: ["Stored with another key; set it again", "加密所用的主密钥已变更，请重新设置"],
  removeTitle: (name: string) => [`Remove the secret ${name}?`, `移除密钥 ${name}？`],
  removes: [
    "Its value cannot be recovered. Every connection, alert rule and task that names it fails until it is set again.",
    "移除后无法找回。引用它的数据连接、告警规则和任务都会失败，直到重新设置。",
  ],
  namedBy: (names: string) => [`The connections that name it: ${names}.`, `引用它的数据连接：${names}。`],
});

export function Secrets({ space, role }: SpaceTabProps) {
  const text = useText();
  const { act, actIfConfirmed } = useAction();
  const [setting, setSetting] = useState<{ name?: string }>();

  async function remove(name: string) {
    const connections = await act(() => post("/connections/list", { space }));
    const users = connections?.filter((each) => each.password_env === name).map((each) => each.name);
    if (!users) return;
    const content = `${text.removes} ${users.length ? text.namedBy(users.join(", ")) : ""}`;
    await actIfConfirmed(
      { title: text.removeTitle(name), content, verb: text.remove },
      () => post("/secrets/remove", { space, name }),
      text.removed,
    );
  }

  const add = role === "admin" && <AddButton onClick={() => setSetting({})}>{text.add}</AddButton>;
  return (
    <Panel title={text.secrets} extra={add}>
      <Hint>{text.hint}</Hint>
      <QueryTable
        query={useGet("/secrets", { space })}
        rowKey="name"
        empty={text.empty}
        columns={[
          { title: text.name, render: (_, { name }) => <code>{name}</code> },
          {
            title: text.state,
            render: (_, { readable }) => (
              <Tag tone={readable ? "good" : "bad"}>{readable ? text.stored : text.unreadable}</Tag>
            ),
          },
          { title: text.updated, render: (_, { updated }) => <UtcTime time={updated} /> },
        ]}
        actions={
          role === "admin" &&
          (({ name }) => (
            <>
              <LinkButton onClick={() => setSetting({ name })}>{text.replace}</LinkButton>
              <RemoveButton onClick={() => remove(name)} />
            </>
          ))
        }
      />
      {setting && <SecretDialog space={space} name={setting.name} onClose={() => setSetting(undefined)} />}
    </Panel>
  );
}

export function SecretDialog({ space, name, onClose }: { space: string; name?: string; onClose: () => void }) {
  const text = useText();
  const secrets = useGet("/secrets", { space }).data;
  return (
    <FormDialog<{ name: string; value: string }>
      title={name ? text.set(name) : text.add}
      initial={{ name }}
      submit={(values) => post("/secrets", { space, ...values })}
      onClose={onClose}
    >
      {(values) => (
        <>
          <TextField
            name="name"
            label={text.name}
            required
            hidden={!!name}
            extra={secrets?.some((each) => each.name === values.name) && text.replaces}
            mono
          />
          <NewPasswordField name="value" label={text.value} extra={text.holds} />
        </>
      )}
    </FormDialog>
  );
}
