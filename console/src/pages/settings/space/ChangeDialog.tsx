/** Changes dawnline.yaml in three steps: a form, a review of the effects, and publishing. */

import { useMutation } from "@tanstack/react-query";
import { Alert, App, Button, Form, Modal } from "antd";
import { useEffect, useEffectEvent, useId, useState, type ReactNode } from "react";
import type { Schema } from "@/api/client";
import { refresh } from "@/api/queries";
import { counted, defineText } from "@/shared/i18n/text";
import { useServerErrors, type FieldCodes } from "@/shared/ui/FormDialog";
import { ErrorAlert, Loading } from "@/shared/ui/QueryResult";
import { Tag } from "../parts";
import type { Settings } from "./SpaceFile";

const useText = defineText({
  review: ["Review", "预览变更"],
  back: ["Back", "返回修改"],
  publish: ["Publish", "发布"],
  published: ["Published", "已发布"],
  same: ["dawnline.yaml already has these values.", "dawnline.yaml 中已是这样的配置，无需变更。"],
  live: ["The change applies at once. No workflow gets a new version.", "发布后立即生效，不会产生新的工作流版本。"],
  versions: (count: number) => [
    `A new version goes online for ${counted(count, "workflow")}, with only this change`,
    `${count} 个工作流将上线新版本，新版本只包含此项变更`,
  ],
  begun: ["Instances that have begun keep their version.", "已开始运行的实例仍使用原版本。"],
  kept: (count: number) => [
    `Left as before until next published: ${counted(count, "workflow")}`,
    `${count} 个工作流暂不变更，下次发布时才会生效`,
  ],
  streamVersions: (count: number) => [
    `A new version goes online for ${counted(count, "stream")}, with only this change`,
    `${count} 个实时作业将上线新版本，新版本只包含此项变更`,
  ],
  keptStreams: (count: number) => [
    `Left as before until next published: ${counted(count, "stream")}`,
    `${count} 个实时作业暂不变更，下次发布时才会生效`,
  ],
  runningStreams: (count: number) => [
    `Still running with the old value: ${counted(count, "stream")}`,
    `${count} 个实时作业仍以原值运行`,
  ],
  upgradeStreams: [
    "A running job is not changed. Upgrade it on the Streams page once its new version is online.",
    "正在运行的作业不受影响。新版本上线后，请在“实时作业”页面升级。",
  ],
  nextApply: [
    "Publish these workflows in the Editor to give them the change.",
    "在“开发”中发布这些工作流后，此项变更才会对它们生效。",
  ],
  draft: ["has unpublished changes", "有未发布的修改"],
  offline: ["is offline", "未上线"],
  other_version: ["its latest version is not online", "线上不是最新版本"],
  more: (count: number) => [`and ${count} more`, `另有 ${count} 个`],
  conflict: (user: string) => [
    `${user} has changed dawnline.yaml since you opened this`,
    `打开此窗口后，${user} 修改了 dawnline.yaml`,
  ],
  startOver: [
    "Nothing of theirs will be overwritten. Close this, look at the settings as they are now, and edit again.",
    "为避免覆盖对方的修改，请关闭窗口，查看最新配置后重新编辑。",
  ],
});

const MAX_NAMED = 200;

export interface ChangeOptions {
  space: string;
  replaces: string;
  dry_run: boolean;
}

interface ChangeDialogProps<Values> {
  title: string;
  settings: Settings;
  initial?: Partial<Values>;
  fieldCodes?: FieldCodes;
  send: (options: ChangeOptions, values: Values) => Promise<Schema<"SettingResult">>;
  /** A further effect to mention in the review. */
  note?: string;
  onClose: () => void;
  /** The form's fields. A dialog without fields confirms a removal. */
  children?: (values: Partial<Values>) => ReactNode;
}

export function ChangeDialog<Values extends object>(props: ChangeDialogProps<Values>) {
  const { title, settings, initial, fieldCodes, send, note, onClose, children } = props;
  const text = useText();
  const { message } = App.useApp();
  const id = useId();
  const [form] = Form.useForm<Values>();
  const values = Form.useWatch([], form) ?? initial ?? {};
  const serverErrors = useServerErrors(form, fieldCodes);
  const [replaces] = useState(settings.hash ?? "");
  const sending = (dry_run: boolean) => ({
    mutationFn: (given: Values) => send({ space: settings.space, replaces, dry_run }, given),
    onMutate: serverErrors.clear,
    onError: (error: Error) => {
      serverErrors.show(error);
      void refresh("all");
    },
  });
  const dryRun = useMutation(sending(true));
  const change = useMutation({
    ...sending(false),
    onSuccess: async () => {
      await refresh("all");
      void message.success(text.published);
      onClose();
    },
  });
  const begin = useEffectEvent(() => children ?? dryRun.mutate({} as Values));
  useEffect(() => void begin(), []);

  const hasConflict = settings.hash !== replaces && !change.isPending && !change.isSuccess;
  const footer = [
    dryRun.data && children ? (
      <Button key="back" onClick={dryRun.reset}>
        {text.back}
      </Button>
    ) : (
      <Button key="cancel" onClick={onClose}>
        {text.cancel}
      </Button>
    ),
    children && !dryRun.data ? (
      <Button key="review" type="primary" htmlType="submit" form={id} loading={dryRun.isPending} disabled={hasConflict}>
        {text.review}
      </Button>
    ) : (
      <Button
        key="publish"
        type="primary"
        danger={!children}
        loading={change.isPending}
        disabled={hasConflict || !dryRun.data?.diff}
        onClick={() => dryRun.variables && change.mutate(dryRun.variables)}
      >
        {children ? text.publish : text.remove}
      </Button>
    ),
  ];
  return (
    <Modal open title={title} footer={footer} onCancel={onClose} mask={{ closable: false }} width={640}>
      <div className="stack">
        <Form
          form={form}
          name={id}
          layout="vertical"
          className="dialog-form"
          style={{ display: children && !dryRun.data ? undefined : "none" }}
          requiredMark={false}
          initialValues={initial}
          onFinish={(given) => dryRun.mutate(given)}
        >
          {children?.(values)}
        </Form>
        {!children && dryRun.isPending && <Loading />}
        {dryRun.data && <Review effect={dryRun.data} note={note} />}
        {hasConflict ? (
          <Alert type="warning" showIcon title={text.conflict(settings.edited_by ?? "")} description={text.startOver} />
        ) : (
          serverErrors.problem && <ErrorAlert error={serverErrors.problem} />
        )}
      </div>
    </Modal>
  );
}

function Review({ effect, note }: { effect: Schema<"SettingResult">; note?: string }) {
  const text = useText();
  if (!effect.diff) return <span>{text.same}</span>;
  const { published_streams: streams = [], kept_streams: keptStreams = [], running_streams: running = [] } = effect;
  const keptNames = effect.kept.map((each) => `${each.workflow}: ${text[each.reason]}`);
  const keptStreamNames = keptStreams.map((each) => `${each.stream}: ${text[each.reason]}`);
  const lines = effect.diff.split("\n").slice(1);
  return (
    <>
      <div>
        <code className="muted">dawnline.yaml</code>
        <div className="settings-box inset settings-diff mono">
          {lines.map((line, index) => (
            <div key={index} className={{ "+": "good", "-": "bad" }[line.charAt(0)]}>
              {line.startsWith("@@") ? "…" : line}
            </div>
          ))}
        </div>
      </div>
      <Affected title={text.versions} hint={text.begun} names={effect.published} />
      {![effect.published, effect.kept, streams, keptStreams, running].some((each) => each.length) && (
        <span>{text.live}</span>
      )}
      <Affected title={text.kept} hint={text.nextApply} tone="warn" names={keptNames} />
      <Affected title={text.streamVersions} names={streams} />
      <Affected title={text.keptStreams} tone="warn" names={keptStreamNames} />
      <Affected title={text.runningStreams} hint={text.upgradeStreams} tone="warn" names={running} />
      {note && <span>{note}</span>}
      {effect.warnings.length > 0 && (
        <Alert type="warning" showIcon title={<span className="lines">{effect.warnings.join("\n")}</span>} />
      )}
    </>
  );
}

function Affected(props: { title: (count: number) => string; hint?: string; names: string[]; tone?: "warn" }) {
  const { title, hint, names, tone } = props;
  const text = useText();
  if (!names.length) return null;
  return (
    <div>
      <h3>{title(names.length)}</h3>
      {hint && <span className="muted">{hint}</span>}
      <div className="settings-list settings-names" tabIndex={0}>
        {names.slice(0, MAX_NAMED).map((name) => (
          <Tag key={name} tone={tone}>
            {name}
          </Tag>
        ))}
        {names.length > MAX_NAMED && text.more(names.length - MAX_NAMED)}
      </div>
    </div>
  );
}
