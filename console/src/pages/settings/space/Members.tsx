import { Form } from "antd";
import { useState } from "react";
import { post, type Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { useCurrentUser, type Role } from "@/shared/session";
import { LinkButton } from "@/shared/ui/buttons";
import { FormDialog } from "@/shared/ui/FormDialog";
import { Panel } from "@/shared/ui/Page";
import { QueryTable } from "@/shared/ui/tables";
import { useAction } from "@/shared/useAction";
import { AddButton, Hint, RemoveButton, type SpaceTabProps } from "../parts";
import { RoleSelect, useRoleDescriptions, useRoleLabels } from "../roles";
import { USER_FIELD_CODES, UserInput } from "../UserInput";
import { Grants } from "./Grants";

const useText = defineText({
  roles: ["Roles", "成员角色"],
  hint: [
    "A change applies from the user's next request. Server administrators may do everything in every space.",
    "角色变更从该用户的下一次请求起生效。系统管理员在所有空间拥有全部权限。",
  ],
  empty: ["Nobody has a role in this space yet.", "此空间还没有成员。"],
  add: ["Add member", "添加成员"],
  change: ["Change role", "修改角色"],
  roleOf: (user: string) => [`Role of ${user}`, `${user} 的角色`],
  may: ["Permissions", "权限"],
  removeTitle: (user: string) => [`Remove ${user}?`, `移除 ${user}？`],
  removes: (space: string) => [
    `They lose their role in ${space} at once. Their grants, and what they published, stay.`,
    `该用户将立即失去在 ${space} 中的角色；其单项授权和已发布的内容不受影响。`,
  ],
  yourself: [
    "This is your own role. Without it you cannot undo the change.",
    "这是你自己的角色，降级或移除后你将无法撤销此操作。",
  ],
});

export function Members({ space, role }: SpaceTabProps) {
  return (
    <>
      {role && <Roles space={space} role={role} />}
      <Grants space={space} role={role} />
    </>
  );
}

function Roles({ space, role }: SpaceTabProps) {
  const text = useText();
  const labels = useRoleLabels();
  const descriptions = useRoleDescriptions();
  const me = useCurrentUser();
  const { actIfConfirmed } = useAction();
  const [editing, setEditing] = useState<Partial<Schema<"MemberView">>>();
  const isOwn = (user?: string) => user === me.user && !me.is_admin;

  async function remove({ user }: Schema<"MemberView">) {
    const content = `${text.removes(space)} ${isOwn(user) ? text.yourself : ""}`;
    await actIfConfirmed(
      { title: text.removeTitle(user), content, verb: text.remove },
      () => post("/members", { space, user }),
      text.removed,
    );
  }

  const add = role === "admin" && <AddButton onClick={() => setEditing({})}>{text.add}</AddButton>;
  return (
    <Panel title={text.roles} extra={add}>
      <Hint>{text.hint}</Hint>
      <QueryTable
        query={useGet("/members", { space })}
        rowKey="user"
        empty={text.empty}
        columns={[
          { title: labels.user, dataIndex: "user", width: "25%" },
          { title: labels.role, width: "20%", render: (_, each) => each.role && labels[each.role] },
          {
            title: text.may,
            render: (_, each) => <span className="muted">{each.role && descriptions[each.role]}</span>,
          },
        ]}
        actions={
          role === "admin" &&
          ((member) => (
            <>
              <LinkButton onClick={() => setEditing(member)}>{text.change}</LinkButton>
              <RemoveButton onClick={() => remove(member)} />
            </>
          ))
        }
      />
      {editing && (
        <FormDialog<{ user: string; role: Role }>
          title={editing.user ? text.roleOf(editing.user) : text.add}
          initial={{ user: editing.user, role: editing.role ?? "viewer" }}
          fieldCodes={USER_FIELD_CODES}
          submit={(values) => post("/members", { space, ...values, only_new: !editing.user })}
          onClose={() => setEditing(undefined)}
        >
          {(values) => (
            <>
              <Form.Item name="user" label={labels.user} rules={[{ required: true }]} hidden={!!editing.user}>
                <UserInput />
              </Form.Item>
              <Form.Item
                name="role"
                label={labels.role}
                extra={isOwn(values.user) ? text.yourself : values.role && descriptions[values.role]}
              >
                <RoleSelect />
              </Form.Item>
            </>
          )}
        </FormDialog>
      )}
    </Panel>
  );
}
