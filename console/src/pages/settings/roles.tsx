import { Select, type SelectProps } from "antd";
import { defineLabels } from "@/shared/i18n/defineLabels";
import { ROLES, type Role } from "@/shared/session";

export const useRoleLabels = defineLabels({
  role: ["Role", "角色"],
  user: ["User", "用户"],
  viewer: ["Viewer", "访客"],
  operator: ["Operator", "运维"],
  developer: ["Developer", "开发者"],
  admin: ["Space admin", "空间管理员"],
  serverAdmin: ["Server administrator", "系统管理员"],
  guest: ["Grants only", "仅有单项授权"],
});

export const useRoleDescriptions = defineLabels({
  viewer: ["Sees workflows, instances, logs and settings", "查看工作流、实例、日志和配置"],
  operator: [
    "A viewer who also runs, reruns, backfills, kills and freezes",
    "访客权限，以及运行、重跑、补数据、终止和冻结",
  ],
  developer: [
    "An operator who also edits, publishes and queries connections",
    "运维权限，以及编辑、发布和查询数据连接",
  ],
  admin: [
    "A developer who also manages limits, connections, secrets and members",
    "开发者权限，以及管理并发、数据连接、密钥和成员",
  ],
});

export const useGrantLabels = defineLabels({
  grants: ["Grants", "单项授权"],
  on: ["On", "对象"],
  level: ["Level", "权限"],
  workflow: ["Workflow", "工作流"],
  folder: ["Folder", "文件夹"],
  dataset: ["Dataset", "数据集"],
  transform: ["Transform", "数据转换"],
  stream: ["Stream", "实时作业"],
  viewer: ["Viewer", "查看者"],
  user: ["User", "使用者"],
  owner: ["Owner", "所有者"],
});

export function RoleSelect(props: SelectProps<Role>) {
  const labels = useRoleLabels();
  const descriptions = useRoleDescriptions();
  return (
    <Select
      {...props}
      options={ROLES.map((role) => ({ value: role, label: labels[role] }))}
      popupMatchSelectWidth={false}
      optionRender={({ label, value }) => (
        <>
          {label} <div className="muted">{descriptions[value as Role]}</div>
        </>
      )}
    />
  );
}
