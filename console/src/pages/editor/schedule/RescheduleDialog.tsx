import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { Alert, App, Modal } from "antd";
import { useState } from "react";
import { get, post, type Schema } from "@/api/client";
import { refresh } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { DialogFooter } from "@/shared/ui/buttons";
import { LabeledCheckbox } from "@/shared/ui/formFields";
import { ErrorAlert, QueryResult } from "@/shared/ui/QueryResult";
import { fieldErrorsOf, type YamlMap } from "../document";
import { FormScope } from "../forms/scope";
import { ProjectContext, useProjectQuery } from "../project";
import { SlotsPreview, useSchedulePreview } from "./previews";
import { SCHEDULE_KEYS, ScheduleForm } from "./ScheduleForm";
import "../editor.css";

const useText = defineText({
  title: (name: string) => [`Change the schedule of ${name}`, `修改 ${name} 的调度配置`],
  alone: [
    "A new version goes online with only the schedule changed. No draft is published.",
    "将上线一个仅调度配置不同的新版本，不会发布任何草稿。",
  ],
  stop: ["Stop the catch-up that is running", "停止正在运行的历史补跑"],
  done: ["The new schedule is online", "新的调度配置已上线"],
});

interface RescheduleProps {
  space: string;
  workflow: string;
  onClose: () => void;
}

export default function RescheduleDialog(props: RescheduleProps) {
  const [text, { space, workflow, onClose }] = [useText(), props];
  const online = useQuery({
    queryKey: ["rescheduling", space, workflow],
    queryFn: () => get("/workflows/schedule", { space, workflow }),
    gcTime: 0,
    staleTime: Infinity,
  });
  return (
    <Modal open title={text.title(workflow)} onCancel={onClose} footer={null} width={900} mask={{ closable: false }}>
      <QueryResult query={useProjectQuery(space)}>
        {(project) => (
          <ProjectContext value={project}>
            <QueryResult query={online}>{(read) => <RescheduleForm {...props} online={read} />}</QueryResult>
          </ProjectContext>
        )}
      </QueryResult>
    </Modal>
  );
}

function RescheduleForm({ space, workflow, online, onClose }: RescheduleProps & { online: Schema<"OnlineSchedule"> }) {
  const [text, { message }] = [useText(), App.useApp()];
  const before = online.values as YamlMap;
  const [value, setValue] = useState(before);
  const [stops, setStops] = useState(false);
  const preview = useSchedulePreview(value);
  const changed = Object.keys({ ...before, ...value }).filter(
    (key) => JSON.stringify(before[key]) !== JSON.stringify(value[key]),
  );
  const values = Object.fromEntries(changed.map((key) => [key, value[key] ?? null]));
  const request = { space, workflow, version: online.version, values, stop_catchup: stops };
  const isValid = changed.length > 0 && !preview.isPlaceholderData && preview.data?.problems.length === 0;
  const dryRun = useQuery({
    queryKey: ["rescheduling", request],
    queryFn: () => post("/workflows/schedule", { ...request, dry_run: true }),
    enabled: isValid,
    gcTime: 0,
    placeholderData: keepPreviousData,
  });
  const saving = useMutation({
    mutationFn: () => post("/workflows/schedule", request),
    onSuccess() {
      void message.success(text.done);
      onClose();
      void refresh();
    },
  });
  const error = saving.error ?? dryRun.error;
  return (
    <div className="stack">
      <div className="editor-halves">
        <div className="editor-form column">
          <FormScope value={{ path: "", document: value, disabled: false }}>
            <ScheduleForm
              value={value}
              errors={fieldErrorsOf(preview.data?.problems)}
              keys={SCHEDULE_KEYS}
              onChange={setValue}
            />
          </FormScope>
        </div>
        <div>
          <SlotsPreview preview={preview.data} />
        </div>
      </div>
      {error && <ErrorAlert error={error} />}
      {isValid &&
        dryRun.data?.warnings?.map((warning) => <Alert key={warning} type="warning" showIcon title={warning} />)}
      {(stops || !!dryRun.data?.running_catchups?.length) && (
        <LabeledCheckbox label={text.stop} checked={stops} onChange={setStops} />
      )}
      <DialogFooter
        verb={text.online}
        disabled={!isValid || !dryRun.data || dryRun.isPlaceholderData}
        loading={saving.isPending}
        onClick={() => saving.mutate()}
        onCancel={onClose}
      >
        <span className="muted">{text.alone}</span>
      </DialogFooter>
    </div>
  );
}
