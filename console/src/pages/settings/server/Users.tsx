import { DownOutlined } from "@ant-design/icons";
import { Dropdown, Modal } from "antd";
import { useState } from "react";
import { post, type Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText, useCommonText } from "@/shared/i18n/text";
import { useCurrentUser } from "@/shared/session";
import { LinkButton } from "@/shared/ui/buttons";
import { FormDialog } from "@/shared/ui/FormDialog";
import { CheckboxField, InlineInput, NewPasswordField, TextField } from "@/shared/ui/formFields";
import { Panel } from "@/shared/ui/Page";
import { QueryResult } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";
import { useAction } from "@/shared/useAction";
import { useUrlParams } from "@/shared/useUrlParams";
import { AddButton, Copyable, Dash, Tag, UtcTime } from "../parts";
import { useRoleLabels } from "../roles";
import { EndAccessDialog } from "./EndAccessDialog";

const useText = defineText({
  empty: [
    "There are no users yet. Add one, and then give them a role under Members.",
    "还没有用户。添加用户后，可在“成员与授权”中为其分配角色。",
  ],
  noMatch: ["No user has that in their name.", "没有名称匹配的用户。"],
  add: ["Add user", "添加用户"],
  length: ["At least 8 characters.", "至少 8 个字符。"],
  isAdmin: ["Server administrator, who may do everything in every space", "设为系统管理员（在所有空间拥有全部权限）"],
  roles: ["Roles", "角色"],
  created: ["Added", "创建时间"],
  active: ["Active", "正常"],
  disabled: ["Disabled", "已停用"],
  more: ["More", "更多"],
  reset: ["Set password", "重置密码"],
  resetFor: (user: string) => [`Set a password for ${user}`, `重置 ${user} 的密码`],
  resets: ["At least 8 characters. They are signed out everywhere.", "至少 8 个字符。该用户的所有登录会话将结束。"],
  link: ["Make a sign-in link", "生成登录链接"],
  linkFor: (user: string) => [`Sign-in link for ${user}`, `${user} 的登录链接`],
  linkLasts: [
    "Whoever opens it is signed in as this user. It works once, within 15 minutes.",
    "打开链接即以该用户身份登录。链接 15 分钟内有效，只能使用一次。",
  ],
  promote: ["Make administrator", "设为系统管理员"],
  promoteDoes: [
    "They may then do everything in every space, manage users, and run any script as the server.",
    "该用户将在所有空间拥有全部权限，可以管理用户，并以服务器账号运行任意脚本。",
  ],
  demote: ["Make an ordinary user", "取消系统管理员"],
  demoteDoes: ["They keep only their roles and grants.", "该用户将只保留各空间的角色和单项授权。"],
  signOut: ["Sign out everywhere", "强制退出登录"],
  signOutDoes: [
    "All their sessions and unused links end. Their tokens go on working.",
    "该用户的所有登录会话和未使用的登录链接将失效，令牌不受影响。",
  ],
  disable: ["Disable", "停用"],
  disableDoes: [
    "They are signed out and cannot sign in, and their personal tokens do not work, until they are enabled.",
    "该用户将被退出登录；重新启用之前无法登录，其个人令牌也无法使用。",
  ],
  enable: ["Enable", "启用"],
  enableDoes: ["They can sign in, and their tokens work again.", "该用户可以重新登录，其令牌恢复可用。"],
  remove: ["Remove", "删除"],
  removeDoes: [
    "Their roles, grants, sessions and personal tokens go too. What they published, and the audit log, stay.",
    "其角色、授权、登录会话和个人令牌将一并删除；已发布的内容和审计日志会保留。",
  ],
  yourself: ["This is your own account.", "注意：这是你自己的账号。"],
});

type User = Schema<"UserView">;
const FIELD_CODES = { name: ["access.user_exists", "access.built_in_user"], password: ["access.password_length"] };
const USER_ACTIONS = {
  promote: (name: string) => post("/users/change", { name, is_admin: true }),
  demote: (name: string) => post("/users/change", { name, is_admin: false }),
  signOut: (name: string) => post("/users/sign-out", { name }),
  disable: (name: string) => post("/users/change", { name, disabled: true }),
  enable: (name: string) => post("/users/change", { name, disabled: false }),
  remove: (name: string) => post("/users/remove", { name }),
};

export function Users() {
  const text = useText();
  const common = useCommonText();
  const roles = useRoleLabels();
  const me = useCurrentUser();
  const { act, confirm } = useAction();
  const [urlParams, change] = useUrlParams();
  const [search, setSearch] = useState(urlParams.get("search") ?? "");
  const [adding, setAdding] = useState(false);
  const [resetting, setResetting] = useState<string>();
  const [link, setLink] = useState<Schema<"SignInLink">>();
  const [ending, setEnding] = useState<{ action: "remove" | "disable"; name: string }>();
  const tokens = useGet("/tokens", undefined, { enabled: !!ending });
  const effectOf = (action: keyof typeof USER_ACTIONS, name: string) =>
    `${text[`${action}Does`]} ${name === me.user ? text.yourself : ""}`;

  function menu(user: User) {
    const item = (action: keyof typeof USER_ACTIONS) => ({
      key: action,
      label: text[action],
      danger: action === "remove",
      onClick: async () => {
        if (action === "remove" || action === "disable") return setEnding({ action, name: user.name });
        const content = effectOf(action, user.name);
        const question = {
          title: `${text[action]}: ${user.name}`,
          content,
          verb: text[action],
          danger: action !== "enable",
        };
        if (await confirm(question)) await act<unknown>(() => USER_ACTIONS[action](user.name), common.done);
      },
    });
    const makeLink = async () => setLink(await act(() => post("/links", { user: user.name })));
    return [
      { key: "link", label: text.link, disabled: user.disabled, onClick: makeLink },
      item(user.is_admin ? "demote" : "promote"),
      item("signOut"),
      item(user.disabled ? "enable" : "disable"),
      item("remove"),
    ];
  }

  return (
    <Panel>
      <div className="panel-head">
        <InlineInput
          label={text.search}
          value={search}
          onChange={(typed) => {
            setSearch(typed);
            change({ search: typed });
          }}
          style={{ width: 240 }}
        />
        <AddButton className="end" onClick={() => setAdding(true)}>
          {text.add}
        </AddButton>
      </div>
      <QueryResult query={useGet("/users")}>
        {(users) => (
          <DataTable
            rowKey="name"
            dataSource={users.filter(({ name }) => name.includes(search.trim().toLowerCase()))}
            empty={users.length ? text.noMatch : text.empty}
            columns={[
              { title: roles.user, dataIndex: "name" },
              {
                title: text.state,
                render: (_, { disabled }) => (
                  <Tag tone={disabled ? "warn" : "good"}>{disabled ? text.disabled : text.active}</Tag>
                ),
              },
              { title: text.roles, render: (_, user) => <RolesOf user={user} /> },
              { title: text.created, render: (_, { created }) => <UtcTime time={created} /> },
            ]}
            actions={(user) => (
              <>
                <LinkButton onClick={() => setResetting(user.name)}>{text.reset}</LinkButton>
                <Dropdown menu={{ items: menu(user) }} trigger={["click"]}>
                  <LinkButton>
                    {text.more} <DownOutlined aria-hidden />
                  </LinkButton>
                </Dropdown>
              </>
            )}
          />
        )}
      </QueryResult>
      {adding && (
        <FormDialog<{ name: string; password: string; is_admin?: boolean }>
          title={text.add}
          verb={common.add}
          fieldCodes={FIELD_CODES}
          submit={(values) => post("/users", values)}
          onClose={() => setAdding(false)}
        >
          <TextField name="name" label={common.name} required />
          <NewPasswordField name="password" label={text.password} extra={text.length} />
          <CheckboxField name="is_admin">{text.isAdmin}</CheckboxField>
        </FormDialog>
      )}
      {resetting && (
        <FormDialog<{ password: string }>
          title={text.resetFor(resetting)}
          fieldCodes={FIELD_CODES}
          submit={({ password }) => post("/users/password", { name: resetting, password })}
          onClose={() => setResetting(undefined)}
        >
          <NewPasswordField name="password" label={text.password} extra={text.resets} />
        </FormDialog>
      )}
      {ending && tokens.data && (
        <EndAccessDialog
          title={`${text[ending.action]}: ${ending.name}`}
          verb={text[ending.action]}
          effect={effectOf(ending.action, ending.name)}
          tokens={tokens.data.filter((each) => each.created_by === ending.name && each.user !== ending.name)}
          send={() => USER_ACTIONS[ending.action](ending.name)}
          onClose={() => setEnding(undefined)}
        />
      )}
      {link && (
        <Modal open title={text.linkFor(link.user)} footer={null} onCancel={() => setLink(undefined)}>
          <p>{text.linkLasts}</p>
          <Copyable label="link" text={new URL(`.${link.path}`, location.href).href} />
        </Modal>
      )}
    </Panel>
  );
}

function RolesOf({ user }: { user: User }) {
  const labels = useRoleLabels();
  const roles = Object.entries(user.roles);
  if (!user.is_admin && !roles.length) return <Dash />;
  return (
    <span className="settings-list">
      {user.is_admin && <Tag tone="cold">{labels.serverAdmin}</Tag>}
      {roles.map(([space, role]) => (
        <Tag key={space}>
          {space} · {labels[role]}
        </Tag>
      ))}
    </span>
  );
}
