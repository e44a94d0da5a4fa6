/** The menus of the file tree. */

import { defineText } from "@/shared/i18n/text";
import { language } from "@/shared/preferences";
import { exportUrl } from "../excel/urls";
import { fileName, folderOf, FOLDERS, KEEP_FILE, kindOf, kindOfFolder, KINDS, SPACE_FILE } from "../paths";
import { useProject } from "../project";
import type { TreeNode } from "./nodes";
import type { PathPrompt } from "./PathDialog";
import type { useFileActions } from "./useFileActions";

const useText = defineText({
  workflow: ["New workflow", "新建工作流"],
  dataset: ["New dataset", "新建数据集"],
  transform: ["New transform", "新建数据转换"],
  stream: ["New stream", "新建实时作业"],
  script: ["New script", "新建脚本"],
  folder: ["New folder", "新建目录"],
  upload: ["Upload files", "上传文件"],
  move: ["Rename or move", "重命名或移动"],
  suffix: ["With its suffix, such as load.sql or export.py.", "请带上后缀，如 load.sql 或 export.py。"],
  follows: ["Its history is kept, and references to it are updated.", "历史记录和对它的引用会随之更新。"],
  fresh: ["The copy has no schedule and no history.", "副本不含调度配置和历史记录。"],
  export: ["Export to Excel", "导出为 Excel"],
});

interface MenuHandlers {
  fileActions: ReturnType<typeof useFileActions>;
  ask: (prompt: PathPrompt) => void;
  upload: (folder: string) => void;
  /** Opens the Excel import for a folder of workflows. */
  importExcel: (folder?: string) => void;
}

export function useMenus({ fileActions, ask, upload, importExcel }: MenuHandlers) {
  const [text, { space, may_edit: mayEdit }] = [useText(), useProject()];
  const locale = language.use();
  const item = (label: string, onClick: () => void, danger?: boolean) => ({ key: label, label, onClick, danger });

  /** Returns the "New" items for a folder, or for the whole project. */
  function createItems(folder?: string) {
    const own = folder === undefined ? undefined : kindOfFolder(folder);
    const make = (title: string, otherwise: string, more: Partial<PathPrompt>) =>
      item(title, () => ask({ title, folder: folder ?? otherwise, name: "", submit: fileActions.create, ...more }));
    return [
      ...KINDS.filter((kind) => folder === undefined || kind === own).map((kind) =>
        make(text[kind], FOLDERS[kind], { ending: ".yaml", kind }),
      ),
      make(text.script, "scripts", { note: text.suffix }),
      make(text.folder, FOLDERS.workflow, { ending: `/${KEEP_FILE}` }),
      item(text.upload, () => upload(folder ?? "scripts")),
    ];
  }

  function ofExcel({ path, name, file }: TreeNode) {
    if ((file ? kindOf(path) : kindOfFolder(path)) !== "workflow") return [];
    const folder = file || path === FOLDERS.workflow ? undefined : path;
    const href = exportUrl({ space, folder, workflow: file && name }, locale);
    return [
      ...(mayEdit && !file ? [item(text.import, () => importExcel(folder))] : []),
      item(text.export, () => Object.assign(document.createElement("a"), { href, download: "" }).click()),
    ];
  }

  function of(node: TreeNode) {
    const { path, name, file, task } = node;
    if (task || path === SPACE_FILE) return [];
    if (!mayEdit) return ofExcel(node);
    const place = { folder: folderOf(path), ending: fileName(path).slice(name.length), kind: file && kindOf(path) };
    const copy = { ...place, title: text.copy, name: kindOf(path) ? `${name}_copy` : `copy_of_${name}` };
    const note = kindOf(path) === "workflow" ? text.fresh : undefined;
    const changing = [
      item(text.move, () =>
        ask({ ...place, title: text.move, name, note: text.follows, submit: (to) => fileActions.move(path, to) }),
      ),
      ...(file ? [item(text.copy, () => ask({ ...copy, note, submit: (to) => fileActions.copy(path, to) }))] : []),
      item(text.delete, () => fileActions.remove(path), true),
    ];
    return [
      ...(file ? [] : createItems(path)),
      ...ofExcel(node),
      ...(KINDS.some((kind) => FOLDERS[kind] === path) ? [] : changing),
    ];
  }

  return { createItems, of };
}
