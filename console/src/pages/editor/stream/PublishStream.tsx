import { useMutation, useQuery } from "@tanstack/react-query";
import { Alert, App, Modal } from "antd";
import { useState } from "react";
import { get, post } from "@/api/client";
import { refresh } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { Diff } from "@/shared/ui/Diff";
import { LabeledCheckbox } from "@/shared/ui/formFields";
import { ErrorAlert, QueryResult } from "@/shared/ui/QueryResult";
import { saveAll } from "../drafts/openDrafts";

const useText = defineText({
  title: ["Publish the stream", "发布实时作业"],
  publish: ["Publish", "发布"],
  online: ["Put online at once", "发布后立即上线"],
  kept: ["A job that runs keeps its version until it is upgraded.", "正在运行的作业在升级前仍使用原版本。"],
  unsound: ["The stream has problems. Fix them first.", "存在问题，请先修正。"],
  done: ["Published", "已发布"],
});

export function PublishStream({ place, onClose }: { place: { space: string; path: string }; onClose: () => void }) {
  const [text, { message }] = [useText(), App.useApp()];
  const [online, setOnline] = useState(true);
  // Never refetch, so that the user publishes exactly what was shown.
  const query = useQuery({
    queryKey: ["publishing", place],
    queryFn: () => saveAll(place.space).then(() => get("/stream/draft", place)),
    gcTime: 0,
    staleTime: Infinity,
  });
  const digest = query.data?.digest ?? "";
  const publishing = useMutation({
    mutationFn: () => post("/stream/publish", { ...place, digest, online }),
    onSuccess() {
      void message.success(text.done);
      onClose();
      void refresh("all");
    },
  });
  return (
    <Modal
      open
      title={text.title}
      width={820}
      okText={text.publish}
      okButtonProps={{ disabled: !digest }}
      confirmLoading={publishing.isPending}
      onOk={() => publishing.mutate()}
      onCancel={onClose}
    >
      <div className="stack">
        <QueryResult query={query}>
          {({ diff = "" }) =>
            digest ? <Diff label={text.diff} diff={diff} /> : <Alert type="error" showIcon title={text.unsound} />
          }
        </QueryResult>
        {publishing.error && <ErrorAlert error={publishing.error} />}
        <div className="toolbar">
          <LabeledCheckbox label={text.online} checked={online} onChange={setOnline} />
          <span className="muted">{text.kept}</span>
        </div>
      </div>
    </Modal>
  );
}
