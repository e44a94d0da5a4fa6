import {
  ApartmentOutlined,
  CodeOutlined,
  DatabaseOutlined,
  DownOutlined,
  EllipsisOutlined,
  FileExcelOutlined,
  FileTextOutlined,
  FolderOutlined,
  FunctionOutlined,
  ThunderboltOutlined,
} from "@ant-design/icons";
import { Button, Dropdown, Select, Space, Tree } from "antd";
import { useEffect, useMemo, useRef, useState, type DragEvent } from "react";
import { useNavigate } from "react-router";
import { useGet } from "@/api/queries";
import { useResize } from "@/shared/hooks";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { useSpaces } from "@/shared/session";
import { SmallIconButton } from "@/shared/ui/buttons";
import { InlineInput } from "@/shared/ui/formFields";
import { useAction } from "@/shared/useAction";
import { useUrlParams } from "@/shared/useUrlParams";
import type { YamlMap } from "../document";
import { ImportDialog } from "../excel/ImportDialog";
import { fileName, folderOf, FOLDERS, joinPath, kindOf, SPACE_FILE } from "../paths";
import { useProject } from "../project";
import { scriptOf } from "../workflow/scripts";
import { tasksOf } from "../workflow/tasks";
import { useMenus } from "./menus";
import { NewSpaceButton } from "./NewSpace";
import { ancestorsOf, foldersIn, treeOf, withScripts, type TreeNode } from "./nodes";
import { PathDialog, type PathPrompt } from "./PathDialog";
import { useFileActions } from "./useFileActions";

const DRAGGED = "application/x-dawnline-path";
const FIXED: string[] = [SPACE_FILE, ...Object.values(FOLDERS)];
const ICONS = {
  workflow: ApartmentOutlined,
  dataset: DatabaseOutlined,
  transform: FunctionOutlined,
  stream: ThunderboltOutlined,
};

const useText = defineText({
  files: ["Files", "文件"],
  new: ["New", "新建"],
  shortImport: ["Import", "从 Excel 导入"],
  find: ["Find a file", "查找文件"],
  upload: ["Files to upload", "要上传的文件"],
  edited: ["Edited here, and not pulled", "在线修改过，尚未同步回项目"],
  menu: (name: string) => [`Actions on ${name}`, `${name} 的操作`],
});

export function ResourceTree({ open }: { open: string | null }) {
  const [text, navigate, { act }, [urlParams]] = [useText(), useNavigate(), useAction(), useUrlParams()];
  const { space, files, shapes, may_edit: mayEdit } = useProject();
  const spaces = useSpaces() ?? [];
  const [search, setSearch] = useState("");
  const [expanded, setExpanded] = useState<string[]>([FOLDERS.workflow]);
  const [prompt, ask] = useState<PathPrompt>();
  const [importing, setImporting] = useState<{ folder?: string }>();
  const [over, setOver] = useState<string>();
  const [picker, destination] = [useRef<HTMLInputElement>(null), useRef("")];
  // The tree draws only the rows in view, so it needs to know its height.
  const frame = useRef<HTMLDivElement>(null);
  const [height, setHeight] = useState(600);
  useResize(frame, (size) => setHeight(size.height));
  const fileActions = useFileActions(open);
  const menus = useMenus({
    fileActions,
    ask,
    importExcel: (folder) => setImporting({ folder }),
    upload(folder) {
      destination.current = folder;
      picker.current?.click();
    },
  });
  // Expand a workflow's inline scripts only on request, because there may be hundreds.
  const shown = urlParams.get("mode") === "script" ? (open ?? "") : folderOf(open ?? "");
  useEffect(() => setExpanded((old) => [...new Set([...old, ...ancestorsOf(shown)])]), [shown]);

  const isWorkflow = kindOf(open ?? "") === "workflow";
  const document = useGet("/draft/text", { space, path: open ?? "" }, { enabled: isWorkflow }).data?.document;
  const tasks = Object.entries(tasksOf(((isWorkflow && document) || {}) as YamlMap));
  const scripts = tasks.filter(([, task]) => scriptOf(task, shapes)?.text !== undefined).map(([name]) => name);
  const nodes = useMemo(() => treeOf(files, search), [files, search]);
  const folders = useMemo(() => foldersIn(nodes), [nodes]);

  function choose({ key, path, file, task }: TreeNode) {
    if (file || task) void navigate(links.editor(space, path, task ? { task, mode: "script" } : {}));
    else setExpanded(expanded.includes(key) ? expanded.filter((each) => each !== key) : [...expanded, key]);
  }

  /** Drag and drop into folders. Ant Design's own dragging reorders rows, but this tree is sorted by name. */
  function dragging({ key, path, file, task }: TreeNode) {
    function onDrop(event: DragEvent) {
      const moved = event.dataTransfer.getData(DRAGGED);
      const to = joinPath(file || task ? folderOf(path) : path, fileName(moved));
      setOver(undefined);
      if (moved && moved !== path && to !== moved) void act(() => fileActions.move(moved, to));
    }
    function onDragOver(event: DragEvent) {
      if (!event.dataTransfer.types.includes(DRAGGED)) return;
      event.preventDefault();
      setOver(key);
    }
    return {
      draggable: mayEdit && !task && !FIXED.includes(path),
      "data-over": over === key,
      onDragStart: (event: DragEvent) => event.dataTransfer.setData(DRAGGED, path),
      onDragLeave: () => setOver(undefined),
      onDragOver,
      onDrop,
    };
  }

  function title(node: TreeNode) {
    const [items, kind] = [menus.of(node), kindOf(node.path)];
    const Icon = node.task ? CodeOutlined : !node.file ? FolderOutlined : kind ? ICONS[kind] : FileTextOutlined;
    // React bubbles a menu click to the row, which would open the row's file.
    const menu = { items, onClick: ({ domEvent }: { domEvent: React.SyntheticEvent }) => domEvent.stopPropagation() };
    return (
      <Dropdown menu={menu} trigger={["contextMenu"]} disabled={!items.length}>
        <span className="editor-entry" {...dragging(node)}>
          <Icon aria-hidden className={node.file?.state === "online" ? "online" : ""} />
          <span className="name">{node.name}</span>
          {node.file?.edited && <i title={text.edited} />}
          {items.length > 0 && (
            <Dropdown menu={menu} trigger={["click"]}>
              <SmallIconButton
                label={text.menu(node.name)}
                icon={<EllipsisOutlined />}
                onClick={(event) => event.stopPropagation()}
              />
            </Dropdown>
          )}
        </span>
      </Dropdown>
    );
  }

  const selected = urlParams.get("mode") === "script" ? `${open}\n${urlParams.get("task")}` : open;
  return (
    <nav className="editor-tree column" aria-label={text.files}>
      <Space.Compact>
        <Select
          aria-label={text.space}
          showSearch
          value={space}
          options={spaces.map(({ name }) => ({ value: name }))}
          onChange={(chosen) => navigate(links.editor(chosen))}
        />
        <NewSpaceButton />
      </Space.Compact>
      <div className="toolbar">
        {mayEdit && (
          <Dropdown menu={{ items: menus.createItems() }} trigger={["click"]}>
            <Button icon={<DownOutlined aria-hidden />} iconPlacement="end">
              {text.new}
            </Button>
          </Dropdown>
        )}
        {mayEdit && (
          <Button icon={<FileExcelOutlined aria-hidden />} aria-label={text.import} onClick={() => setImporting({})}>
            {text.shortImport}
          </Button>
        )}
      </div>
      <InlineInput label={text.find} allowClear onChange={setSearch} />
      <div ref={frame} className="editor-entries">
        <Tree<TreeNode>
          aria-label={text.files}
          blockNode
          height={height}
          treeData={open ? withScripts(nodes, open, scripts) : nodes}
          titleRender={title}
          expandedKeys={search ? [...folders, ...expanded] : expanded}
          selectedKeys={selected ? [selected] : []}
          onExpand={(keys) => setExpanded(keys as string[])}
          onSelect={(_, { node }) => choose(node)}
        />
      </div>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        aria-label={text.upload}
        onChange={({ target }) => {
          void fileActions.upload(destination.current, [...(target.files ?? [])]);
          target.value = "";
        }}
      />
      {prompt && <PathDialog {...{ prompt, folders }} onClose={() => ask(undefined)} />}
      {importing && <ImportDialog {...importing} space={space} onClose={() => setImporting(undefined)} />}
    </nav>
  );
}
