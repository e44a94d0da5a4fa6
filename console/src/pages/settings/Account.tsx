import { Button, Form, Input } from "antd";
import { useState } from "react";
import { post } from "@/api/client";
import { defineText } from "@/shared/i18n/text";
import { useCurrentUser } from "@/shared/session";
import { FormDialog } from "@/shared/ui/FormDialog";
import { NewPasswordField } from "@/shared/ui/formFields";
import { Panel } from "@/shared/ui/Page";
import { DataTable } from "@/shared/ui/tables";
import { Hint, Tag } from "./parts";
import { useGrantLabels, useRoleDescriptions, useRoleLabels } from "./roles";
import { GrantTarget } from "./space/Grants";

const useText = defineText({
  signedIn: ["Signed in as", "当前用户"],
  change: ["Change password", "修改密码"],
  noPassword: [
    "This built-in account uses the token in the server's home folder. It has no password, and signs in by a link.",
    "这是持有服务器主目录令牌的内置账号，没有密码，通过登录链接登录。",
  ],
  current: ["Current password", "当前密码"],
  new: ["New password", "新密码"],
  again: ["New password again", "确认新密码"],
  length: ["At least 8 characters.", "至少 8 个字符。"],
  differs: ["The two are not the same", "两次输入的密码不一致"],
  ends: [
    "You are signed out everywhere, and sign in again with the new one. Your tokens go on working.",
    "修改后所有登录会话都会结束，需要用新密码重新登录；令牌不受影响。",
  ],
  roles: ["Roles", "我的角色"],
  may: ["Permissions", "权限"],
  everything: ["You may do everything in every space.", "你在所有作业空间拥有全部权限。"],
  noRoles: [
    "You have no role in any space. Ask a space's admin for one.",
    "你还不是任何作业空间的成员，请联系空间管理员。",
  ],
});

export function Account() {
  const text = useText();
  const roles = useRoleLabels();
  const descriptions = useRoleDescriptions();
  const grants = useGrantLabels();
  const me = useCurrentUser();
  const [changing, setChanging] = useState(false);
  return (
    <>
      <Panel>
        <div className="toolbar">
          <span className="muted">{text.signedIn}</span>
          <strong>{me.user}</strong>
          {me.is_admin && <Tag tone="cold">{roles.serverAdmin}</Tag>}
          {me.has_password ? (
            <Button className="end" onClick={() => setChanging(true)}>
              {text.change}
            </Button>
          ) : (
            <span className="muted">{text.noPassword}</span>
          )}
        </div>
      </Panel>
      <Panel title={text.roles}>
        <DataTable
          rowKey="space"
          dataSource={me.is_admin ? [] : Object.entries(me.roles).map(([space, role]) => ({ space, role }))}
          empty={me.is_admin ? text.everything : text.noRoles}
          columns={[
            { title: text.space, width: "25%", dataIndex: "space" },
            { title: roles.role, width: "20%", render: (_, { role }) => roles[role] },
            { title: text.may, render: (_, { role }) => <span className="muted">{descriptions[role]}</span> },
          ]}
        />
      </Panel>
      {me.grants.length > 0 && (
        <Panel title={grants.grants}>
          <DataTable
            rowKey={(each) => `${each.space} ${each.kind} ${each.name}`}
            dataSource={me.grants}
            columns={[
              { title: text.space, width: "25%", dataIndex: "space" },
              { title: grants.level, width: "20%", render: (_, { level }) => level && grants[level] },
              { title: grants.on, render: (_, grant) => <GrantTarget grant={grant} /> },
            ]}
          />
        </Panel>
      )}
      {changing && <PasswordDialog onClose={() => setChanging(false)} />}
    </>
  );
}

function PasswordDialog({ onClose }: { onClose: () => void }) {
  const text = useText();
  return (
    <FormDialog<{ current: string; new: string; again: string }>
      title={text.change}
      fieldCodes={{ current: ["access.wrong_current_password"], new: ["access.password_length"] }}
      submit={(values) => post("/me/password", { current: values.current, new: values.new })}
      onClose={onClose}
    >
      <Hint>{text.ends}</Hint>
      <Form.Item name="current" label={text.current} rules={[{ required: true }]}>
        <Input type="password" autoComplete="current-password" />
      </Form.Item>
      <NewPasswordField name="new" label={text.new} extra={text.length} />
      <Form.Item
        name="again"
        label={text.again}
        dependencies={["new"]}
        validateTrigger="onBlur"
        rules={[
          (form) => ({
            validator: async (_, again) => {
              if (again !== form.getFieldValue("new")) throw new Error(text.differs);
            },
          }),
        ]}
      >
        <Input type="password" autoComplete="new-password" />
      </Form.Item>
    </FormDialog>
  );
}
