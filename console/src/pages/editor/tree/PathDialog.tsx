import { AutoComplete, Form, Input } from "antd";
import { defineText } from "@/shared/i18n/text";
import { FormDialog } from "@/shared/ui/FormDialog";
import { FOLDERS, joinPath, kindOf, type Kind } from "../paths";

const useText = defineText({
  folder: ["Folder", "目录"],
  top: ["The top of the project", "项目根目录"],
  needed: ["Give it a name", "请输入名称"],
  slash: ["A name cannot contain a slash. Give the folder below.", "名称不能包含斜杠，请在下方填写目录。"],
  outside: (folder: string) => [
    `It must be in ${folder}, or in a folder within that`,
    `必须位于 ${folder} 或其子目录中`,
  ],
  ok: ["OK", "确定"],
});

export interface PathPrompt {
  title: string;
  folder: string;
  name: string;
  /** Appended to the typed name. */
  ending?: string;
  /** The kind of file, which limits the allowed folders. */
  kind?: Kind;
  note?: string;
  submit: (path: string) => Promise<void>;
}

export function PathDialog({
  prompt,
  folders,
  onClose,
}: {
  prompt: PathPrompt;
  folders: string[];
  onClose: () => void;
}) {
  const [text, { title, folder, name, ending = "", kind, note, submit }] = [useText(), prompt];
  const isInPlace = (_: unknown, typed: string) =>
    !kind || (kindOf(`${typed.trim()}/name.yaml`) === kind && !typed.split("/").includes(".."))
      ? Promise.resolve()
      : Promise.reject(new Error(text.outside(FOLDERS[kind])));
  return (
    <FormDialog<{ folder: string; name: string }>
      {...{ title, onClose }}
      quiet
      verb={text.ok}
      initial={{ folder, name }}
      submit={(given) => submit(joinPath(given.folder.trim().replace(/\/+$/, ""), given.name.trim()) + ending)}
    >
      <Form.Item
        name="name"
        label={text.name}
        extra={note}
        rules={[
          { required: true, whitespace: true, message: text.needed },
          ...(kind ? [{ pattern: /^[^/]*$/, message: text.slash }] : []),
        ]}
      >
        <Input autoFocus />
      </Form.Item>
      <Form.Item name="folder" label={text.folder} rules={[{ validator: isInPlace }]}>
        <AutoComplete placeholder={text.top} options={folders.map((value) => ({ value }))} />
      </Form.Item>
    </FormDialog>
  );
}
