import { Tree } from "antd";
import { useMemo } from "react";
import type { Schema } from "@/api/client";
import { useUrlParams } from "@/shared/useUrlParams";
import { useText } from "./text";

const ALL = "/";
const OPEN_UP_TO = 40;

interface Folder {
  key: string;
  name: string;
  count: number;
  children: Folder[];
}

/** Spaces, and in each the folders under `workflows/`. */
function treeOf(folders: Schema<"WorkflowFolder">[]): Folder[] {
  const top: Folder[] = [];
  const byKey = new Map<string, Folder>();
  for (const { space, path, workflows } of folders) {
    const [root, ...names] = path.split("/");
    let siblings = top;
    for (const [depth, name] of [space, ...names].entries()) {
      const key = depth ? [space, root, ...names.slice(0, depth)].join("/") : space;
      const folder = byKey.get(key) ?? { key, name, count: 0, children: [] };
      if (!byKey.has(key)) siblings.push(folder);
      byKey.set(key, folder);
      folder.count += workflows;
      siblings = folder.children;
    }
  }
  return top;
}

export function Folders({ folders }: { folders: Schema<"WorkflowFolder">[] }) {
  const text = useText();
  const [urlParams, change] = useUrlParams();
  const spaces = useMemo(() => treeOf(folders), [folders]);
  const all = { key: ALL, name: text.all, count: spaces.reduce((sum, each) => sum + each.count, 0), children: [] };
  const chosen = urlParams.get("folder") ?? ALL;
  return (
    <Tree<Folder>
      aria-label={text.folders}
      className="folders"
      blockNode
      treeData={[all, ...spaces]}
      defaultExpandAll={folders.length <= OPEN_UP_TO}
      defaultExpandedKeys={[chosen]}
      selectedKeys={[chosen]}
      onSelect={([key]) => change({ folder: key !== ALL && key?.toString() })}
      titleRender={({ name, count }) => (
        <span className="folder" title={name}>
          <span>{name}</span> <span className="muted">{count}</span>
        </span>
      )}
    />
  );
}
