/** Builds the file tree from a space's paths. */

import type { Schema } from "@/api/client";
import { fileName, folderOf, FOLDERS, KEEP_FILE, nameOf } from "../paths";

export interface TreeNode {
  /** The path. For a task: the workflow's path, a newline and the task's name. */
  key: string;
  path: string;
  name: string;
  /** Set only for a file. */
  file?: Schema<"ProjectFileView">;
  task?: string;
  isLeaf?: boolean;
  children?: TreeNode[];
}

const FIRST: string[] = Object.values(FOLDERS);
const BY_NAME = new Intl.Collator(undefined, { numeric: true });

export function treeOf(files: Schema<"ProjectFileView">[], search: string): TreeNode[] {
  const folders = new Map<string, TreeNode[]>([["", []]]);

  function within(path: string): TreeNode[] {
    if (!folders.has(path)) {
      const children: TreeNode[] = [];
      folders.set(path, children);
      within(folderOf(path)).push({ key: path, path, name: fileName(path), children });
    }
    return folders.get(path) as TreeNode[];
  }

  if (!search) FIRST.forEach(within);
  for (const file of files.filter(({ path }) => path.toLowerCase().includes(search.toLowerCase()))) {
    const [{ path }, siblings] = [file, within(folderOf(file.path))];
    if (fileName(path) !== KEEP_FILE) siblings.push({ key: path, path, name: nameOf(path), file, isLeaf: true });
  }
  const rank = ({ path, file }: TreeNode) => (FIRST.includes(path) ? FIRST.indexOf(path) : file ? 9 : 8);
  for (const nodes of folders.values())
    nodes.sort((one, other) => rank(one) - rank(other) || BY_NAME.compare(one.name, other.name));
  return within("");
}

export function foldersIn(nodes: TreeNode[]): string[] {
  return nodes.flatMap((node) => (node.file ? [] : [node.path, ...foldersIn(node.children ?? [])]));
}

export function ancestorsOf(path: string): string[] {
  return path ? [path, ...ancestorsOf(folderOf(path))] : [];
}

/** Adds a workflow's inline scripts as children of its file. */
export function withScripts(nodes: TreeNode[], path: string, tasks: string[]): TreeNode[] {
  return nodes.map((node) => {
    if (node.path === path && tasks.length) {
      const children = tasks.map((task) => ({ key: `${path}\n${task}`, path, name: task, task, isLeaf: true }));
      return { ...node, isLeaf: false, children };
    }
    return path.startsWith(`${node.path}/`)
      ? { ...node, children: withScripts(node.children ?? [], path, tasks) }
      : node;
  });
}
