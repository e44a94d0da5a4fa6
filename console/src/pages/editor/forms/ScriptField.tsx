import { AutoComplete, Radio } from "antd";
import { useReducer } from "react";
import { Link } from "react-router";
import { post } from "@/api/client";
import { refresh } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { LinkButton } from "@/shared/ui/buttons";
import { useAction } from "@/shared/useAction";
import { isMap, textOf } from "../document";
import { useScriptPreview } from "../files/ScriptPane";
import { TextEditor } from "../files/TextEditor";
import { KEEP_FILE, kindOf, SPACE_FILE } from "../paths";
import { useProject } from "../project";
import { useScope, type ControlProps } from "./scope";

const useText = defineText({
  inline: ["Written here", "直接编写"],
  file: ["In a file", "引用文件"],
  expand: ["Expand", "展开并预览"],
  open: ["Open", "打开"],
  create: ["Create it", "创建文件"],
  pending: [
    "The task keeps its script until the file exists. “Create it” moves the script there.",
    "创建文件（脚本会写入其中）或选择已有文件之前，任务仍使用直接编写的脚本。",
  ],
  where: (label: string) => [`Where ${label} is written`, `${label} 的位置`],
  path: (label: string) => [`${label}: file`, `${label}：文件`],
});

/** The inline and file forms of switched scripts. Kept outside React, so they survive selecting another task. */
const switched = new Map<string, { script: string; file: string; isFile: boolean }>();

export function ScriptField({ name, label, value, onChange }: ControlProps) {
  const [text, { space, files, shapes }, { act }] = [useText(), useProject(), useAction()];
  const { path, task, disabled, onExpand } = useScope();
  const names = useScriptPreview({ path, task }).data?.names;
  const scripts = files
    .map((each) => each.path)
    .filter((it) => !kindOf(it) && it !== SPACE_FILE && !it.endsWith(KEEP_FILE));
  const key = JSON.stringify([space, path, task, label]);
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  const kept = switched.get(key);
  const isPending = !!textOf(value) && !!kept?.isFile && !scripts.includes(kept.file);
  const isFile = isPending || isMap(value);
  const file = isMap(value) ? textOf(value.file) : (kept?.file ?? "");
  const script = isMap(value) ? (kept?.file === file ? kept.script : "") : textOf(value);

  /** Replaces an inline script only with a file that exists, so that leaving the page never loses the script. */
  function write(toFile: boolean, named: string, exists = scripts.includes(named)) {
    switched.set(key, { script, file: named, isFile: toFile });
    redraw();
    if (toFile && (exists || !script)) onChange({ file: named }, label);
    else if (isMap(value)) onChange(script || undefined, label);
  }

  async function create() {
    const made = await post("/draft/text", { space, path: file, text: script, replaces: null });
    write(true, made.path, true);
    await refresh("all");
  }

  return (
    <div className="editor-rows column">
      <div className="toolbar">
        <Radio.Group
          aria-label={text.where(label)}
          {...{ disabled }}
          value={isFile}
          onChange={({ target }) => write(target.value, file)}
        >
          <Radio value={false}>{text.inline}</Radio>
          <Radio value={true}>{text.file}</Radio>
        </Radio.Group>
        <span className="end">
          {!isFile && name !== "query" && onExpand && <LinkButton onClick={onExpand}>{text.expand}</LinkButton>}
          {isFile && scripts.includes(file) && <Link to={links.editor(space, file)}>{text.open}</Link>}
          {isFile && file && !scripts.includes(file) && !disabled && (
            <LinkButton onClick={() => act(create)}>{text.create}</LinkButton>
          )}
        </span>
      </div>
      {isFile ? (
        <AutoComplete
          aria-label={text.path(label)}
          size="small"
          {...{ disabled }}
          value={file}
          options={scripts.filter((each) => each.includes(file)).map((each) => ({ value: each }))}
          onChange={(typed) => write(true, typed)}
        />
      ) : (
        <TextEditor
          {...{ label, names }}
          text={textOf(value)}
          grammar={shapes.displays[name]?.language ?? "sql"}
          maxHeight="260px"
          onChange={disabled ? undefined : (typed) => onChange(typed || undefined, label)}
        />
      )}
      {isPending && <span className="muted">{text.pending}</span>}
    </div>
  );
}
