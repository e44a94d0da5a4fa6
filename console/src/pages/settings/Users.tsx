import { DownOutlined } from "@ant-design/icons";
import { Checkbox, Dropdown, Form, Input, Modal } from "antd";
import { useState } from "react";
import { post, type Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { useActing } from "@/shared/acting";
import { useAddress } from "@/shared/address";
import { Loaded } from "@/shared/Loaded";
import { Panel } from "@/shared/Page";
import { useMe } from "@/shared/session";
import { defineText } from "@/shared/text";
import { useWords } from "@/shared/words";
import { FormDialog } from "@/shared/FormDialog";
import { EndAccessDialog } from "./EndAccessDialog";
import { AddButton, Copyable, Dash, List, RowButton, Tag, useCommon, UtcTime } from "./parts";
import { useRoleWords } from "./roles";

const useText = defineText({
  empty: [
    "There are no users yet. Add one, and then give them a role under Members.",
    "还没有用户。添加用户后，可在“成员与授权”中为其分配角色。",
  ],
  noMatch: ["No user has that in their name.", "没有名称匹配的用户。"],
  add: ["Add user", "添加用户"],
  password: ["Password", "密码"],
  length: ["At least 8 characters.", "至少 8 个字符。"],
  isAdmin: ["Server administrator, who may do everything in every space", "设为系统管理员（在所有空间拥有全部权限）"],
  roles: ["Roles", "角色"],
  created: ["Added", "创建时间"],
  active: ["Active", "正常"],
  disabled: ["Disabled", "已停用"],
  more: ["More", "更多"],
  reset: ["Set password", "重置密码"],
  resetFor: [(user: string) => `Set a password for ${user}`, (user: string) => `重置 ${user} 的密码`],
  resets: ["At least 8 characters. They are signed out everywhere.", "至少 8 个字符。该用户的所有登录会话将结束。"],
  link: ["Make a sign-in link", "生成登录链接"],
  linkFor: [(user: string) => `Sign-in link for ${user}`, (user: string) => `${user} 的登录链接`],
  linkLasts: [
    "Whoever opens it is signed in as this user. It works once, within 15 minutes.",
    "打开链接即以该用户身份登录。链接 15 分钟内有效，只能使用一次。",
  ],
  promote: ["Make administrator", "设为系统管理员"],
  promoteDoes: [
    "They may then do everything in every space, manage users, and run any script as the server.",
    "该用户将在所有空间拥有全部权限，可以管理用户，并以服务器账号运行任意脚本。",
  ],
  demote: ["End as administrator", "取消系统管理员"],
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
const PLACES = { name: /already a user|has no account/, password: /password/ };
const DEEDS = {
  promote: (name: string) => post("/users/change", { name, is_admin: true }),
  demote: (name: string) => post("/users/change", { name, is_admin: false }),
  signOut: (name: string) => post("/users/sign-out", { name }),
  disable: (name: string) => post("/users/change", { name, disabled: true }),
  enable: (name: string) => post("/users/change", { name, disabled: false }),
  remove: (name: string) => post("/users/remove", { name }),
};

export function Users() {
  const text = useText();
  const words = useWords();
  const common = useCommon();
  const roles = useRoleWords();
  const me = useMe();
  const { act, confirm } = useActing();
  const [fields, change] = useAddress();
  const [search, setSearch] = useState(fields.get("search") ?? "");
  const [adding, setAdding] = useState(false);
  const [resetting, setResetting] = useState<string>();
  const [link, setLink] = useState<Schema<"SignInLink">>();
  const [ending, setEnding] = useState<{ deed: "remove" | "disable"; name: string }>();
  const tokens = useGet("/tokens", undefined, { enabled: !!ending });
  const effectOf = (deed: keyof typeof DEEDS, name: string) =>
    `${text[`${deed}Does`]} ${name === me.user ? text.yourself : ""}`;

  function menu(user: User) {
    const item = (deed: keyof typeof DEEDS) => ({
      key: deed,
      label: text[deed],
      danger: deed === "remove",
      onClick: async () => {
        if (deed === "remove" || deed === "disable") return setEnding({ deed, name: user.name });
        const content = effectOf(deed, user.name);
        const question = { title: `${text[deed]}: ${user.name}`, content, verb: text[deed], danger: deed !== "enable" };
        if (await confirm(question)) await act<unknown>(() => DEEDS[deed](user.name), common.done);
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
        <Input
          aria-label={words.search}
          placeholder={words.search}
          value={search}
          onChange={({ target }) => {
            setSearch(target.value);
            change({ search: target.value });
          }}
          style={{ width: 240 }}
        />
        <AddButton className="end" onClick={() => setAdding(true)}>
          {text.add}
        </AddButton>
      </div>
      <Loaded query={useGet("/users")}>
        {(users) => (
          <List
            rowKey="name"
            dataSource={users.filter(({ name }) => name.includes(search.trim().toLowerCase()))}
            empty={users.length ? text.noMatch : text.empty}
            columns={[
              { title: roles.user, dataIndex: "name" },
              {
                title: words.state,
                render: (_, { disabled }) => (
                  <Tag tone={disabled ? "warn" : "good"}>{disabled ? text.disabled : text.active}</Tag>
                ),
              },
              { title: text.roles, render: (_, user) => <RolesOf user={user} /> },
              { title: text.created, render: (_, { created }) => <UtcTime time={created} /> },
            ]}
            actions={(user) => (
              <>
                <RowButton onClick={() => setResetting(user.name)}>{text.reset}</RowButton>
                <Dropdown menu={{ items: menu(user) }} trigger={["click"]}>
                  <RowButton>
                    {text.more} <DownOutlined aria-hidden />
                  </RowButton>
                </Dropdown>
              </>
            )}
          />
        )}
      </Loaded>
      {adding && (
        <FormDialog<{ name: string; password: string; is_admin?: boolean }>
          title={text.add}
          verb={common.add}
          places={PLACES}
          submit={(values) => post("/users", values)}
          onClose={() => setAdding(false)}
        >
          <Form.Item name="name" label={common.name} rules={[{ required: true }]}>
            <Input autoComplete="off" />
          </Form.Item>
          <Form.Item name="password" label={text.password} rules={[{ required: true }]} extra={text.length}>
            <Input type="password" autoComplete="new-password" />
          </Form.Item>
          <Form.Item name="is_admin" valuePropName="checked">
            <Checkbox>{text.isAdmin}</Checkbox>
          </Form.Item>
        </FormDialog>
      )}
      {resetting && (
        <FormDialog<{ password: string }>
          title={text.resetFor(resetting)}
          places={PLACES}
          submit={({ password }) => post("/users/password", { name: resetting, password })}
          onClose={() => setResetting(undefined)}
        >
          <Form.Item name="password" label={text.password} rules={[{ required: true }]} extra={text.resets}>
            <Input type="password" autoComplete="new-password" />
          </Form.Item>
        </FormDialog>
      )}
      {ending && tokens.data && (
        <EndAccessDialog
          title={`${text[ending.deed]}: ${ending.name}`}
          verb={text[ending.deed]}
          effect={effectOf(ending.deed, ending.name)}
          tokens={tokens.data.filter((each) => each.created_by === ending.name && each.user !== ending.name)}
          send={() => DEEDS[ending.deed](ending.name)}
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
  const words = useRoleWords();
  const roles = Object.entries(user.roles);
  if (!user.is_admin && !roles.length) return <Dash />;
  return (
    <span className="settings-list">
      {user.is_admin && <Tag tone="cold">{words.serverAdmin}</Tag>}
      {roles.map(([space, role]) => (
        <Tag key={space}>
          {space} · {words[role]}
        </Tag>
      ))}
    </span>
  );
}
