import { EllipsisOutlined } from "@ant-design/icons";
import { Button, Dropdown } from "antd";
import { useState } from "react";
import { post, type Schema } from "@/api/client";
import { defineText, useCommonText } from "@/shared/i18n/text";
import { hasRole } from "@/shared/session";
import { IconButton } from "@/shared/ui/buttons";
import { useAction } from "@/shared/useAction";
import { LaunchDialog, useLaunchLabels, type Launch } from "./LaunchDialog";

const useText = defineText({
  stop: ["Stop", "停止"],
  cancel: ["Cancel the job", "取消作业"],
  forget: ["Give up the job", "放弃作业"],
  delete: ["Take offline and delete", "下线并删除"],
  more: (name: string) => [`More actions on ${name}`, `${name} 的更多操作`],
  savepoint: [
    "It takes a savepoint and stops. The next start continues from that savepoint.",
    "创建保存点后停止，下次启动时从该保存点继续。",
  ],
  checkpoint: [
    "It ends at once, and its next start continues from its last checkpoint. A sink without transactions gets the records since then twice.",
    "作业立即结束，下次启动时从最近的检查点继续。不支持事务的目标端会重复收到此后的数据。",
  ],
  gone: [
    "Only if you know that the job has ended. Dawnline stops following it, and you must name a savepoint to start it again.",
    "仅在确认作业已结束时使用。Dawnline 将不再跟踪该作业，再次启动时需要指定保存点。",
  ],
  offline: ["It cannot be started until it is online again. Its state stays.", "重新上线前无法启动，状态会保留。"],
  deleting: [
    "Its instances are deleted. Its draft, its versions and its state stay.",
    "将删除其全部实例，草稿、版本和状态会保留。",
  ],
  asked: ["Asked for", "已提交"],
});

export function Controls({ stream, size }: { stream: Schema<"StreamView">; size?: "small" }) {
  const [text, common, verbs, { act, confirm }] = [useText(), useCommonText(), useLaunchLabels(), useAction()];
  const [launch, setLaunch] = useState<Launch>();
  const { space, name, instance, state, online, upgrade_version, role } = stream;
  if (!hasRole(role, "operator")) return null;
  const [naming, develops] = [{ space, stream: name }, hasRole(role, "developer")];
  const [isLive, isSteady] = [!!instance && !instance.ended, state === "running" || state === "restarting"];

  const asking = (verb: string, content: string, work: () => Promise<unknown>, danger?: boolean) => async () => {
    if (await confirm({ title: `${verb}: ${name}`, content, verb, danger })) await act(work, text.asked);
  };
  const stop = (how: Schema<"StreamStopRequest">["how"]) => () => post("/stream/stop", { ...naming, how });
  const offline = (deletes: boolean) => () => post("/stream/offline", { ...naming, delete: deletes });
  const more = [
    isSteady && { label: verbs.restart, onClick: () => setLaunch("restart") },
    isLive && { label: text.cancel, danger: true, onClick: asking(text.cancel, text.checkpoint, stop("cancel"), true) },
    develops &&
      state === "unknown" && {
        label: text.forget,
        danger: true,
        onClick: asking(text.forget, text.gone, stop("forget"), true),
      },
    develops && {
      label: common.offline,
      disabled: isLive || !online,
      onClick: asking(common.offline, text.offline, offline(false)),
    },
    develops && {
      label: text.delete,
      danger: true,
      disabled: isLive,
      onClick: asking(text.delete, text.deleting, offline(true), true),
    },
  ].flatMap((item) => (item ? [{ ...item, key: item.label }] : []));
  const button = (label: string, onClick: () => void, isMain?: boolean) => (
    <Button {...{ size, onClick }} type={isMain && !size ? "primary" : "default"}>
      {label}
    </Button>
  );
  return (
    <>
      {develops &&
        !isLive &&
        stream.status !== "online" &&
        button(common.online, () => act(() => post("/stream/online", naming)))}
      {isSteady &&
        instance?.version !== upgrade_version &&
        (develops || upgrade_version === online?.number) &&
        button(verbs.upgrade, () => setLaunch("upgrade"), true)}
      {online && !isLive && button(verbs.start, () => setLaunch("start"), true)}
      {isLive && state !== "stopping" && button(text.stop, asking(text.stop, text.savepoint, stop("savepoint")))}
      {more.length > 0 && (
        <Dropdown menu={{ items: more }} trigger={["click"]}>
          <IconButton label={text.more(name)} size={size} icon={<EllipsisOutlined />} />
        </Dropdown>
      )}
      {launch && <LaunchDialog {...{ stream, launch }} onClose={() => setLaunch(undefined)} />}
    </>
  );
}
