/** The selection in the workflow editor, and the commands that the canvas and the table share. */

import { useEffect, useEffectEvent, useState } from "react";
import { useLocation, useNavigationType } from "react-router";
import type { Point } from "@/shared/graph/layout";
import { useUrlParams } from "@/shared/useUrlParams";
import { child, type FieldError, type YamlMap } from "../document";
import type { Draft } from "../drafts/Draft";
import { useProject } from "../project";
import * as tasks from "./tasks";

/** Kept outside React, so that tasks can be pasted into another workflow. */
let clipboard: YamlMap = {};

export type WorkflowEditorState = ReturnType<typeof useWorkflowEditor>;

export function useWorkflowEditor(draft: Draft, document: YamlMap, errors: FieldError[], published: string[] = []) {
  const { shapes } = useProject();
  const [urlParams, change] = useUrlParams();
  const inAddress = urlParams.get("task");
  const [chosen, setChosen] = useState(new Set(inAddress ? [inAddress] : []));
  const [openings, setOpenings] = useState(0);
  const [link, setLink] = useState<tasks.Link>();
  const [located, setLocated] = useState<{ name: string }>();
  const [arranged, setArranged] = useState(0);
  const [, setCopied] = useState(clipboard);
  const all = tasks.tasksOf(document);
  const selected = new Set([...chosen].filter((name) => Object.hasOwn(all, name)));
  const selectedTask = selected.size === 1 ? [...selected][0] : undefined;
  const edge = link && tasks.edgesOf(child(child(all, link.target), "after")).get(link.source);

  // Ignore REPLACE navigations: `select` makes them, and the selection may have changed since.
  const [arrival, { key: visit }] = [useNavigationType(), useLocation()];
  const follow = useEffectEvent(() => {
    if (arrival === "REPLACE" || !inAddress) return;
    setChosen(new Set([inAddress]));
    if (inAddress !== selectedTask) setOpenings((count) => count + 1);
  });
  useEffect(() => follow(), [visit]);

  function select(names: Iterable<string>) {
    const next = new Set(names);
    setChosen(next);
    if (next.size) setLink(undefined);
    const task = next.size === 1 ? [...next][0] : undefined;
    if (task === selectedTask) return;
    change({ task });
    setOpenings((count) => count + 1);
  }

  function locate(name: string) {
    select([name]);
    setLocated({ name });
  }

  return {
    draft,
    document,
    errors,
    mayEdit: draft.state.mayEdit,
    selected,
    selectedTask,
    /** The React key of the task form. A rename does not change it, so that the form keeps the focus. */
    openings,
    link: link && edge ? { ...link, edge } : undefined,
    located,
    arranged,
    canPaste: Object.keys(clipboard).length > 0,
    select,
    locate,
    selectLink(next?: tasks.Link) {
      if (next) select([]);
      setLink(next);
    },
    add(type: string, at?: Point) {
      const name = tasks.freeName(type, new Set(Object.keys(all)));
      draft.edit((old) => {
        const next = tasks.withTask(old, name, { [type]: tasks.firstSettings(type, shapes) });
        return at ? tasks.withPositions(next, new Map([[name, at]])) : next;
      });
      if (at) select([name]);
      else locate(name);
    },
    rename(old: string, name: string) {
      draft.edit((before) => tasks.renamed(before, old, name, published.includes(old)), { rename: [old, name] });
      setChosen(new Set([name]));
      change({ task: name });
    },
    copy() {
      if (selected.size)
        setCopied((clipboard = Object.fromEntries(Object.entries(all).filter(([name]) => selected.has(name)))));
    },
    paste() {
      const [next, names] = tasks.pasted(document, clipboard);
      if (!names.length) return;
      draft.edit(() => next);
      select(names);
    },
    remove() {
      if (selected.size) draft.edit((old) => tasks.without(old, selected));
      else if (link && edge) draft.edit((old) => tasks.withEdge(old, link));
    },
    group: (name: string) => draft.edit((old) => tasks.grouped(old, selected, name)),
    /** Removes all positions from the file. A task without a position is laid out automatically. */
    arrange() {
      draft.edit(tasks.withoutPositions);
      setArranged(arranged + 1);
    },
  };
}

export function useShortcuts(editor: WorkflowEditorState, search: string): void {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const typing = "input:not([type=checkbox], [type=radio]), textarea, [contenteditable], [role=dialog], .editor-tree";
    if ((event.target as Element).closest(typing)) return;
    const key = `${event.ctrlKey || event.metaKey ? "^" : ""}${event.shiftKey ? "+" : ""}${event.key.toLowerCase()}`;
    if (key === "^c" && getSelection()?.toString()) return;
    const commands: Record<string, () => void> = {
      "^z": editor.draft.undo,
      "^+z": editor.draft.redo,
      "^y": editor.draft.redo,
      "^c": editor.copy,
      "^v": editor.paste,
      "^a": () => editor.select(tasks.matching(editor.document, search).map(([name]) => name)),
      delete: editor.remove,
      backspace: editor.remove,
    };
    if (commands[key]) event.preventDefault();
    commands[key]?.();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKey(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
