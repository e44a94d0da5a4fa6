import {
  CopyOutlined,
  DeleteOutlined,
  GroupOutlined,
  PartitionOutlined,
  PlusOutlined,
  SnippetsOutlined,
} from "@ant-design/icons";
import { Button, Dropdown, Input, Popover, Select, Space } from "antd";
import { useState, type ReactNode } from "react";
import { counted, defineText } from "@/shared/i18n/text";
import { IconButton } from "@/shared/ui/buttons";
import { InlineInput } from "@/shared/ui/formFields";
import { useProject } from "../project";
import { tasksOf } from "./tasks";
import { TaskType } from "./types";
import type { WorkflowEditorState } from "./useWorkflowEditor";

const useText = defineText({
  add: ["Add a task", "添加任务"],
  paste: ["Paste", "粘贴"],
  group: ["Group", "分组"],
  groupName: ["The group's name; empty to ungroup", "任务组名称，留空则取消分组"],
  arrange: ["Lay out", "自动布局"],
  find: ["Find a task", "查找任务"],
  count: (count: number) => [counted(count, "task"), `${count} 个任务`],
  selected: (count: number) => [`${count} selected`, `已选 ${count} 个`],
});

interface ToolbarProps {
  editor: WorkflowEditorState;
  isTable: boolean;
  search: string;
  onSearch: (search: string) => void;
}

export function Toolbar({ editor, isTable, search, onSearch }: ToolbarProps) {
  const [text, { shapes }] = [useText(), useProject()];
  const [isGrouping, setGrouping] = useState(false);
  const [names, count] = [Object.keys(tasksOf(editor.document)), editor.selected.size];
  const button = (label: string, icon: ReactNode, isAble: boolean, onClick?: () => void) => (
    <IconButton label={label} icon={icon} disabled={!isAble} onClick={onClick} />
  );
  const types = Object.keys(shapes.types).map((key) => ({ key, label: <TaskType type={key} /> }));
  const naming = (
    <Input
      autoFocus
      aria-label={text.groupName}
      placeholder={text.groupName}
      style={{ width: 260 }}
      onPressEnter={(event) => {
        if (event.nativeEvent.isComposing) return;
        editor.group(event.currentTarget.value.trim());
        setGrouping(false);
      }}
    />
  );
  return (
    <div className="toolbar">
      {editor.mayEdit && isTable && (
        <Dropdown trigger={["click"]} menu={{ items: types, onClick: ({ key }) => editor.add(key) }}>
          <Button icon={<PlusOutlined aria-hidden />}>{text.add}</Button>
        </Dropdown>
      )}
      {editor.mayEdit && (
        <Space.Compact>
          {button(text.copy, <CopyOutlined />, count > 0, editor.copy)}
          {button(text.paste, <SnippetsOutlined />, editor.canPaste, editor.paste)}
          <Popover trigger="click" open={isGrouping} onOpenChange={setGrouping} content={naming} destroyOnHidden>
            {button(text.group, <GroupOutlined />, count > 0)}
          </Popover>
          {button(text.delete, <DeleteOutlined />, count > 0 || !!editor.link, editor.remove)}
          {!isTable && button(text.arrange, <PartitionOutlined />, names.length > 0, editor.arrange)}
        </Space.Compact>
      )}
      {isTable ? (
        <InlineInput label={text.find} allowClear style={{ width: 180 }} value={search} onChange={onSearch} />
      ) : (
        <Select<string | null>
          aria-label={text.find}
          placeholder={text.find}
          showSearch
          style={{ width: 180 }}
          value={null}
          options={names.map((value) => ({ value }))}
          onChange={(name) => name && editor.locate(name)}
        />
      )}
      <span className="muted end">{count > 1 ? text.selected(count) : text.count(names.length)}</span>
    </div>
  );
}
