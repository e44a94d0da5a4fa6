import { Form, Input, Radio, Select } from "antd";
import { useState } from "react";
import { Link } from "react-router";
import { post, type Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { useCurrentUser } from "@/shared/session";
import { LinkButton } from "@/shared/ui/buttons";
import { FormDialog } from "@/shared/ui/FormDialog";
import { Panel } from "@/shared/ui/Page";
import { QueryTable } from "@/shared/ui/tables";
import { useAction } from "@/shared/useAction";
import { AddButton, Hint, RemoveButton, Tag, type SpaceTabProps } from "../parts";
import { useGrantLabels, useRoleLabels } from "../roles";
import { USER_FIELD_CODES, UserInput } from "../UserInput";

const useText = defineText({
  hint: [
    "A grant adds rights on one workflow, stream, folder, dataset or transform, with or without a role. It never takes any away.",
    "单项授权针对某个工作流、文件夹、数据集或数据转换追加权限，不要求对方是空间成员，也不会减少已有权限。",
  ],
  empty: ["There are no grants in this space.", "此空间没有单项授权。"],
  add: ["Add grant", "添加授权"],
  change: ["Change grant", "修改授权"],
  folder: ["Its path in the project, such as workflows/sales.", "填写项目中的路径，例如 workflows/sales。"],
  viewer: ["Sees it.", "可以查看。"],
  user: ["Also runs it, or uses it in a workflow.", "还可以运行，或在工作流中使用。"],
  owner: ["Also edits and publishes it, and changes its grants.", "还可以编辑、发布和管理它的授权。"],
  removeTitle: (user: string) => [`Take this grant from ${user}?`, `收回 ${user} 的这项授权？`],
  removes: (name: string) => [
    `For ${name} they keep only what their role and other grants give them.`,
    `对于 ${name}，该用户将只保留角色和其他授权带来的权限。`,
  ],
});

type Grant = Schema<"GrantView">;
const KINDS = ["workflow", "folder", "dataset", "transform", "stream"] as const;
const LEVELS = ["viewer", "user", "owner"] as const;
const FIELD_CODES = {
  ...USER_FIELD_CODES,
  name: ["runs.unknown_workflow", "access.no_folder", "access.no_definition", "access.grants_need_owner"],
};

export function Grants({ space, role }: SpaceTabProps) {
  const text = useText();
  const roles = useRoleLabels();
  const labels = useGrantLabels();
  const { actIfConfirmed } = useAction();
  const [editing, setEditing] = useState<Partial<Grant>>();
  const owned = useCurrentUser().grants.filter((each) => each.space === space && each.level === "owner");
  const mayAdd = role === "admin" || owned.length > 0;
  // Only the server knows which folder contains a workflow or dataset, so any folder owner sees the buttons.
  const mayChange = (grant: Grant) =>
    role === "admin" ||
    owned.some(({ kind, name }) => kind === "folder" || (kind === grant.kind && name === grant.name));

  async function remove({ user, kind, name }: Grant) {
    await actIfConfirmed(
      { title: text.removeTitle(user), content: text.removes(name), verb: text.remove },
      () => post("/grants", { space, user, kind, name }),
      text.removed,
    );
  }

  return (
    <Panel title={labels.grants} extra={mayAdd && <AddButton onClick={() => setEditing({})}>{text.add}</AddButton>}>
      <Hint>{text.hint}</Hint>
      <QueryTable
        query={useGet("/grants", { space })}
        rowKey={(each) => `${each.user} ${each.kind} ${each.name}`}
        empty={text.empty}
        columns={[
          { title: roles.user, dataIndex: "user", width: "25%" },
          { title: labels.level, width: "20%", render: (_, { level }) => level && labels[level] },
          { title: labels.on, render: (_, grant) => <GrantTarget grant={grant} /> },
        ]}
        actions={
          mayAdd &&
          ((grant) =>
            mayChange(grant) && (
              <>
                <LinkButton onClick={() => setEditing(grant)}>{text.edit}</LinkButton>
                <RemoveButton onClick={() => remove(grant)} />
              </>
            ))
        }
      />
      {editing && (
        <FormDialog<Omit<Grant, "space">>
          title={editing.user ? text.change : text.add}
          initial={{ kind: "workflow", level: "viewer", ...editing }}
          fieldCodes={FIELD_CODES}
          submit={(values) => post("/grants", { ...values, space, only_new: !editing.user })}
          onClose={() => setEditing(undefined)}
        >
          {({ kind, level }) => (
            <>
              <Form.Item name="user" label={roles.user} rules={[{ required: true }]}>
                <UserInput disabled={!!editing.user} />
              </Form.Item>
              <div className="settings-pair">
                <Form.Item name="kind" label={labels.on}>
                  <Select disabled={!!editing.user} options={KINDS.map((value) => ({ value, label: labels[value] }))} />
                </Form.Item>
                <Form.Item
                  name="name"
                  label={text.name}
                  rules={[{ required: true }]}
                  extra={kind === "folder" && text.folder}
                >
                  <Input disabled={!!editing.user} />
                </Form.Item>
              </div>
              <Form.Item name="level" label={labels.level} extra={level && text[level]}>
                <Radio.Group options={LEVELS.map((value) => ({ value, label: labels[value] }))} />
              </Form.Item>
            </>
          )}
        </FormDialog>
      )}
    </Panel>
  );
}

export function GrantTarget({ grant: { space, kind, name } }: { grant: Grant }) {
  const labels = useGrantLabels();
  return (
    <span className="settings-list">
      <Tag>{labels[kind]}</Tag>
      {kind === "workflow" ? <Link to={links.workflow(space, name)}>{name}</Link> : name}
    </span>
  );
}
