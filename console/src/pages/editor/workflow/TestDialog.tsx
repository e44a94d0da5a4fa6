import { useMutation } from "@tanstack/react-query";
import { Alert, Input, Modal } from "antd";
import { useState } from "react";
import { Link } from "react-router";
import { post } from "@/api/client";
import { refresh, useGet } from "@/api/queries";
import { DateInput, useDateError } from "@/shared/dates/DateInput";
import { parseDate } from "@/shared/dates/parse";
import { counted, defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { StateTag } from "@/shared/states";
import { DialogFooter } from "@/shared/ui/buttons";
import { LabeledCheckbox } from "@/shared/ui/formFields";
import { ErrorAlert, QueryResult } from "@/shared/ui/QueryResult";
import { asMap, child, textOf } from "../document";
import { refreshDraftQueries, saveAll } from "../drafts/openDrafts";
import { FieldErrors, FieldRow } from "../forms/Field";
import { nameOf } from "../paths";
import type { WorkflowEditorState } from "./useWorkflowEditor";

const useText = defineText({
  title: ["Test the draft", "试运行草稿"],
  real: [
    "It waits for no other workflow, satisfies no dependency and sends no alert. Its SQL and scripts do run, on the real connections.",
    "试运行不等待上游、不被下游依赖、不发送告警，但其中的 SQL 和脚本会在真实数据连接上执行。",
  ],
  latest: ["The latest that is due", "最近一个已到期的周期"],
  only: (count: number) => [`Only the ${counted(count, "selected task")}`, `仅运行选中的 ${count} 个任务`],
  run: ["Run the test", "开始试运行"],
  open: ["Open its graph and logs", "查看运行图和日志"],
});

export function TestDialog({ editor, onClose }: { editor: WorkflowEditorState; onClose: () => void }) {
  const [text, { space, path }] = [useText(), editor.draft.place];
  const [date, setDate] = useState("");
  const [isFinished, setFinished] = useState(false);
  const dateError = useDateError()(date);
  const shownError = isFinished && dateError;
  const [given, setGiven] = useState<Record<string, string>>({});
  const [isPartial, setPartial] = useState(false);
  const testing = useMutation({
    async mutationFn() {
      await saveAll(space);
      const params = Object.fromEntries(Object.entries(given).filter(([, value]) => value));
      return post("/drafts/test", {
        space,
        workflow: nameOf(path),
        date: parseDate(date),
        params,
        tasks: isPartial ? [...editor.selected] : [],
      });
    },
    onSuccess: () => refresh().then(refreshDraftQueries),
  });
  return (
    <Modal open title={text.title} onCancel={onClose} footer={null} width={560}>
      <div className="stack editor-form column">
        <Alert type="info" showIcon title={text.real} />
        <FieldRow title={text.bizdate}>
          <DateInput
            size="small"
            aria-label={text.bizdate}
            placeholder={text.latest}
            status={shownError ? "error" : undefined}
            value={date}
            onChange={(typed) => {
              setDate(typed);
              setFinished(false);
            }}
            onFinish={() => setFinished(true)}
          />
          {shownError && <FieldErrors errors={[{ keys: [], message: shownError }]} />}
        </FieldRow>
        {Object.entries(asMap(child(editor.document, "params"))).map(([name, param]) => (
          <FieldRow key={name} title={name}>
            <Input
              size="small"
              aria-label={name}
              placeholder={textOf(child(param, "value") ?? param)}
              onChange={({ target }) => setGiven({ ...given, [name]: target.value })}
            />
          </FieldRow>
        ))}
        {editor.selected.size > 0 && (
          <LabeledCheckbox label={text.only(editor.selected.size)} checked={isPartial} onChange={setPartial} />
        )}
        {testing.error && <ErrorAlert error={testing.error} />}
        <DialogFooter
          verb={text.run}
          loading={testing.isPending}
          onClick={() => (dateError ? setFinished(true) : testing.mutate())}
          cancelText={text.close}
          onCancel={onClose}
        >
          {testing.data?.operation != null && <Result operation={testing.data.operation} />}
        </DialogFooter>
      </div>
    </Modal>
  );
}

function Result({ operation }: { operation: number }) {
  const text = useText();
  return (
    <QueryResult query={useGet("/operations/{operation}/items", { operation })}>
      {({ items: [item] }) =>
        item && (
          <span role="status" className="toolbar">
            <StateTag state={item.state} />
            {item.id != null ? <Link to={links.instance(item)}>{text.open}</Link> : item.note}
          </span>
        )
      }
    </QueryResult>
  );
}
