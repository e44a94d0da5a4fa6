import { Alert, Form, Input, Radio } from "antd";
import { post, type Schema } from "@/api/client";
import { defineLabels } from "@/shared/i18n/defineLabels";
import { defineText } from "@/shared/i18n/text";
import { hasRole } from "@/shared/session";
import { FormDialog } from "@/shared/ui/FormDialog";
import { CheckboxField } from "@/shared/ui/formFields";

export const useLaunchLabels = defineLabels({
  start: ["Start", "启动"],
  restart: ["Restart", "重启"],
  upgrade: ["Upgrade", "升级"],
});

const useText = defineText({
  first: ["None: it has not run yet", "无：尚未运行过"],
  kept: ["Continue from the saved state", "从上次结束的位置继续"],
  through: ["Stop it with a savepoint, and continue from that savepoint", "创建保存点并停止，再从该保存点继续"],
  named: ["Restore another savepoint", "从其他保存点恢复"],
  savepoint: ["The savepoint's URL", "保存点地址"],
  needed: ["This field is required", "此项必填"],
  drop: ["Drop the state", "丢弃状态"],
  dropping: [
    "It reads its sources from their start, so its sinks may get records twice.",
    "作业将从头读取数据源，目标端可能收到重复数据。",
  ],
  unmatched: ["Leave out the state of operators that are gone", "忽略已不存在的算子的状态"],
});

export type Launch = keyof ReturnType<typeof useLaunchLabels>;

interface Values {
  origin: "own" | "named" | "drop";
  savepoint?: string;
  drop_unmatched?: boolean;
}

export function LaunchDialog(props: { stream: Schema<"StreamView">; launch: Launch; onClose: () => void }) {
  const [text, verbs, { stream, launch, onClose }] = [useText(), useLaunchLabels(), props];
  const version = { start: stream.online?.number, restart: stream.restart_version, upgrade: stream.upgrade_version };
  const develops = hasRole(stream.role, "developer");
  const required = [{ required: true, message: text.needed }];

  function submit({ origin, savepoint, drop_unmatched }: Values) {
    const request = {
      space: stream.space,
      stream: stream.name,
      savepoint,
      drop_unmatched,
      drop_state: origin === "drop",
    };
    return launch === "upgrade"
      ? post("/stream/upgrade", { ...request, version: version.upgrade })
      : post(`/stream/${launch}`, request);
  }

  return (
    <FormDialog<Values>
      title={`${verbs[launch]}: ${stream.name} v${version[launch]}`}
      verb={verbs[launch]}
      initial={{ origin: stream.no_state ? undefined : "own" }}
      quiet
      {...{ submit, onClose }}
    >
      {({ origin }) => (
        <>
          <Form.Item name="origin" label={text.state} extra={stream.no_state} rules={required}>
            <Radio.Group
              vertical
              options={[
                {
                  value: "own",
                  disabled: !!stream.no_state,
                  label:
                    launch !== "start" ? text.through : stream.savepoint || stream.no_state ? text.kept : text.first,
                },
                { value: "named", disabled: !develops, label: text.named },
                { value: "drop", disabled: !develops, label: text.drop },
              ]}
            />
          </Form.Item>
          {origin === "named" && (
            <Form.Item name="savepoint" label={text.savepoint} rules={required}>
              <Input />
            </Form.Item>
          )}
          {origin === "drop" ? (
            <Alert type="warning" showIcon title={text.dropping} />
          ) : (
            <CheckboxField name="drop_unmatched" hidden={!develops}>
              {text.unmatched}
            </CheckboxField>
          )}
        </>
      )}
    </FormDialog>
  );
}
