/** Imports an Excel workbook as drafts, after a preview of the changes. */

import { FileExcelOutlined } from "@ant-design/icons";
import { useMutation } from "@tanstack/react-query";
import { Alert, App, Button, Modal } from "antd";
import { useRef, useState, type DragEvent } from "react";
import { post } from "@/api/client";
import { hasStatus } from "@/api/errors";
import { refresh } from "@/api/queries";
import { language } from "@/shared/preferences";
import { ErrorAlert, Loading } from "@/shared/ui/QueryResult";
import { base64Of } from "../base64";
import { changesOf, Preview } from "./Preview";
import { useText } from "./text";
import { templateUrl } from "./urls";
import "./excel.css";

const MAX_BYTES = 16 * 2 ** 20;

interface ImportDialogProps {
  space: string;
  /** The folder for new workflows that name none. */
  folder?: string;
  onClose: () => void;
}

export function ImportDialog({ space, folder, onClose }: ImportDialogProps) {
  const text = useText();
  const { message } = App.useApp();
  const [name, setName] = useState<string>();

  // Keep the previewed bytes for the import, because the file may be saved again in between.
  const dryRun = useMutation({
    mutationFn: async (source: File | string) => {
      if (source instanceof File && source.size > MAX_BYTES) throw new Error(text.tooLarge);
      const content = source instanceof File ? await base64Of(source) : source;
      return { content, preview: await post("/workbook", { space, folder, content, dry_run: true }) };
    },
  });
  const change = useMutation({
    mutationFn: ({ content, preview }: NonNullable<typeof dryRun.data>) =>
      post("/workbook", { space, folder, content, replaces: preview.replaces }),
    onSuccess: async (answer) => {
      await refresh("all");
      void message.success(text.imported(changesOf(answer).length));
      onClose();
    },
    onError: (error, { content }) => {
      if (hasStatus(error, 409)) dryRun.mutate(content);
    },
  });

  function take(file: File) {
    setName(file.name);
    change.reset();
    dryRun.mutate(file);
  }

  const count = changesOf(dryRun.data?.preview).length;
  const failure = dryRun.error ?? (hasStatus(change.error, 409) ? null : change.error);
  return (
    <Modal
      open
      title={text.title}
      width={820}
      mask={{ closable: false }}
      onCancel={onClose}
      okText={count ? text.confirm(count) : text.import}
      okButtonProps={{ disabled: !count }}
      cancelText={text.cancel}
      confirmLoading={change.isPending}
      onOk={() => dryRun.data && change.mutate(dryRun.data)}
    >
      <div className="stack">
        <FileChoice name={name} onChoose={take} />
        <div className="toolbar">
          <span className="muted">
            {text.drafts} {folder && text.into(folder)}
          </span>
          <a className="end" href={templateUrl(language.use())} download>
            {text.template}
          </a>
        </div>
        {dryRun.isPending && <Loading />}
        {hasStatus(change.error, 409) && <Alert type="warning" showIcon title={text.overtaken} />}
        {failure && <ErrorAlert error={failure} />}
        {dryRun.data && <Preview preview={dryRun.data.preview} />}
      </div>
    </Modal>
  );
}

function FileChoice({ name, onChoose }: { name?: string; onChoose: (file: File) => void }) {
  const text = useText();
  const input = useRef<HTMLInputElement>(null);
  const [isOver, setOver] = useState(false);

  function drag(event: DragEvent) {
    event.preventDefault();
    setOver(event.type === "dragover");
    const file = event.type === "drop" && event.dataTransfer.files[0];
    if (file) onChoose(file);
  }

  return (
    <div className="excel-drop row" data-over={isOver} onDragOver={drag} onDragLeave={drag} onDrop={drag}>
      <Button icon={<FileExcelOutlined aria-hidden />} onClick={() => input.current?.click()}>
        {name ? text.another : text.choose}
      </Button>
      <span className={name ? "lines" : "muted"}>{name ?? text.drop}</span>
      <input
        ref={input}
        type="file"
        accept=".xlsx,.xlsm"
        hidden
        onChange={({ target }) => {
          if (target.files?.[0]) onChoose(target.files[0]);
          // Reset the input, so that choosing the same file again fires a change event.
          target.value = "";
        }}
      />
    </div>
  );
}
