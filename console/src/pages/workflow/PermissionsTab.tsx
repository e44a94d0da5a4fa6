import { Button, Form, Input, Select } from "antd";
import { post, type Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { useRoleLabels } from "@/pages/settings/roles";
import { defineLabels } from "@/shared/i18n/defineLabels";
import { defineText } from "@/shared/i18n/text";
import { useCurrentUser } from "@/shared/session";
import { QueryResult } from "@/shared/ui/QueryResult";
import { DataTable, QueryTable } from "@/shared/ui/tables";
import { useAction } from "@/shared/useAction";
import type { TabProps } from "./tabProps";

const useText = defineText({
  grants: ["Grants", "单项授权"],
  members: ["By their role in the space", "作业空间成员"],
  user: ["User", "用户"],
  level: ["Level", "权限"],
  role: ["Role", "角色"],
  on: ["Given on", "授权对象"],
  itself: ["This workflow", "本工作流"],
  folder: (path: string) => [`Folder ${path}`, `文件夹 ${path}`],
  grant: ["Grant", "授权"],
  granted: ["Granted", "已授权"],
  name: ["Give a user's name", "请输入用户名"],
  revoke: ["Revoke", "撤销"],
  revoked: ["Revoked", "已撤销"],
  askRevoke: (user: string) => [`Revoke the grant of ${user}?`, `撤销 ${user} 的授权？`],
  revokeEffect: [
    "They keep only what their role in the space, or a grant on a folder, gives them on this workflow.",
    "撤销后，该用户对本工作流只保留作业空间角色或文件夹授权带来的权限。",
  ],
  noGrants: [
    "Nobody has a grant on it. A grant adds to a role, and never takes away.",
    "还没有单项授权。授权只会在角色之上增加权限。",
  ],
  noMembers: [
    "The space has no members; only administrators of the server have a role.",
    "该作业空间没有成员，仅系统管理员可以管理。",
  ],
});

const useLevels = defineLabels({
  viewer: ["Viewer: may look", "查看者：可查看"],
  user: ["User: may also run and freeze", "使用者：还可运行和冻结"],
  owner: ["Owner: may also edit and grant", "所有者：还可编辑和授权"],
});

type Grant = Schema<"GrantView">;
type Level = NonNullable<Grant["level"]>;

export function PermissionsTab({ detail: { workflow: view } }: TabProps) {
  const [text, levels, me, { act, confirm }] = [useText(), useLevels(), useCurrentUser(), useAction()];
  const { space, name, path } = view;
  const [form] = Form.useForm();
  const query = useGet("/grants", { space });
  const covers = (it: Grant) =>
    it.space === space &&
    (it.kind === "workflow" ? it.name === name : it.kind === "folder" && path.startsWith(`${it.name}/`));
  const mayGrant = view.role === "admin" || me.grants.some((it) => covers(it) && it.level === "owner");
  const set = (user: string, level: Level | null) =>
    act(
      () => post("/grants", { space, kind: "workflow", name, user, level, only_new: !!level }),
      level ? text.granted : text.revoked,
    );

  async function revoke({ user }: Grant) {
    const question = { title: text.askRevoke(user), content: text.revokeEffect, verb: text.revoke, danger: true };
    if (await confirm(question)) await set(user, null);
  }

  return (
    <div className="halves">
      <section className="stack">
        <h2>{text.grants}</h2>
        {mayGrant && (
          <Form
            form={form}
            layout="inline"
            initialValues={{ level: "viewer" }}
            onFinish={async ({ user, level }) => (await set(user.trim(), level)) && form.resetFields()}
          >
            <Form.Item name="user" rules={[{ required: true, whitespace: true, message: text.name }]}>
              <Input aria-label={text.user} placeholder={text.user} />
            </Form.Item>
            <Form.Item name="level">
              <Select
                aria-label={text.level}
                options={Object.entries(levels).map(([value, label]) => ({ value, label }))}
                style={{ width: 250 }}
              />
            </Form.Item>
            <Button type="primary" htmlType="submit">
              {text.grant}
            </Button>
          </Form>
        )}
        <QueryResult query={query}>
          {(grants) => (
            <DataTable<Grant>
              empty={text.noGrants}
              pagination={false}
              rowKey={(it) => `${it.user} ${it.kind} ${it.name}`}
              dataSource={grants.filter(covers)}
              columns={[
                { title: text.user, dataIndex: "user" },
                { title: text.level, render: (_, it) => it.level && levels[it.level] },
                { title: text.on, render: (_, it) => (it.kind === "folder" ? text.folder(it.name) : text.itself) },
                {
                  title: text.actions,
                  hidden: !mayGrant,
                  render: (_, it) =>
                    it.kind === "workflow" && (
                      <Button size="small" danger onClick={() => revoke(it)}>
                        {text.revoke}
                      </Button>
                    ),
                },
              ]}
            />
          )}
        </QueryResult>
      </section>
      {(me.is_admin || me.roles[space]) && <Members space={space} />}
    </div>
  );
}

function Members({ space }: { space: string }) {
  const [text, roles] = [useText(), useRoleLabels()];
  const query = useGet("/members", { space });
  return (
    <section className="stack">
      <h2>{text.members}</h2>
      <QueryTable
        query={query}
        empty={text.noMembers}
        rowKey="user"
        pageSize={15}
        columns={[
          { title: text.user, dataIndex: "user" },
          { title: text.role, render: (_, it) => it.role && roles[it.role] },
        ]}
      />
    </section>
  );
}
