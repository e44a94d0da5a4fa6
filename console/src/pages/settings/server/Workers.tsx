import { Alert, Descriptions } from "antd";
import { post, type Schema } from "@/api/client";
import { refresh, useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { useCurrentUser } from "@/shared/session";
import { duration } from "@/shared/times";
import { LinkButton } from "@/shared/ui/buttons";
import { Panel } from "@/shared/ui/Page";
import { QueryResult } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";
import { useAction } from "@/shared/useAction";
import { Dash, Tag } from "../parts";

const useText = defineText({
  queues: ["Queues", "队列"],
  local: ["The server itself", "服务器本机"],
  busy: ["Slots in use", "槽位占用"],
  waiting: ["Waiting for a slot", "等待槽位"],
  unserved: ["No worker serves it", "没有可用的执行节点"],
  workers: ["Workers", "执行节点"],
  noWorkers: [
    "No worker is connected. To run tasks on another machine, make a worker's token and start dawnline worker there.",
    "还没有执行节点接入。如需在其他机器上运行任务，请先生成执行节点令牌，再在该机器上运行 dawnline worker。",
  ],
  broker: ["Tasks cannot be handed to workers", "任务无法下发到执行节点"],
  ready: ["Ready", "就绪"],
  draining: ["Finishing its tasks", "排空中"],
  silent: ["Silent", "失联"],
  misses: ["Gets no tasks; check its broker", "收不到任务，请检查消息队列"],
  heard: ["Last heard", "最近心跳"],
  ago: (time: string) => [`${time} ago`, `${time} 前`],
  servers: ["Servers", "服务器"],
  timer: ["Timer", "定时调度"],
  on: ["On", "运行中"],
  off: ["Off", "未开启"],
  environment: ["Environment", "环境"],
  process: ["Process", "进程号"],
  address: ["Address", "地址"],
  leader: ["Leader", "主节点"],
  follower: ["Follower", "备节点"],
  down: ["Down", "已离线"],
  forget: ["Forget", "移除记录"],
  forgetTitle: (url: string) => [`Forget the server at ${url}?`, `移除服务器 ${url} 的记录？`],
  forgets: [
    "Its token is revoked, and it no longer counts as sharing the database. Do this only if it will not come back.",
    "它的令牌将被吊销，也不再算作共用数据库的服务器。请仅在确定它不会再启动时操作。",
  ],
});

/** Heartbeats do not trigger live updates, so these queries poll. */
const OFTEN = { everyMs: 3000 };
const TONES = {
  ready: "good",
  draining: "warn",
  silent: "bad",
  leader: "good",
  follower: "idle",
  down: "bad",
} as const;

export function Workers() {
  const text = useText();
  return (
    <>
      <QueryResult query={useGet("/workers", undefined, OFTEN)}>
        {({ queues, workers, broker_problem }) => (
          <>
            {broker_problem && <Alert type="error" showIcon title={text.broker} description={broker_problem} />}
            <Panel title={text.queues}>
              <DataTable
                rowKey="name"
                dataSource={queues}
                columns={[
                  { title: text.queue, width: "30%", render: (_, { name }) => name || text.local },
                  {
                    title: text.busy,
                    width: "35%",
                    render: (_, queue) => (queue.slots ? <Load {...queue} /> : <Tag tone="bad">{text.unserved}</Tag>),
                  },
                  { title: text.waiting, render: (_, { waiting }) => (waiting ? <Tag tone="warn">{waiting}</Tag> : 0) },
                ]}
              />
            </Panel>
            <Panel title={text.workers}>
              <DataTable
                rowKey="id"
                dataSource={workers}
                empty={text.noWorkers}
                columns={[
                  { title: text.name, dataIndex: "name" },
                  { title: text.queue, dataIndex: "queue" },
                  {
                    title: text.state,
                    render: (_, { state, misses_offers }) => (
                      <span className="settings-list">
                        <Tag tone={TONES[state]}>{text[state]}</Tag>
                        {misses_offers && <Tag tone="bad">{text.misses}</Tag>}
                      </span>
                    ),
                  },
                  { title: text.busy, render: (_, worker) => <Load {...worker} /> },
                  { title: text.heard, render: (_, { silent_for }) => text.ago(duration(silent_for)) },
                ]}
              />
            </Panel>
          </>
        )}
      </QueryResult>
      <Servers />
    </>
  );
}

function Load({ running, slots }: { running: number; slots: number }) {
  const text = useText();
  return (
    <span className="toolbar">
      <span className="settings-load" role="img" aria-label={text.busy}>
        <span style={{ width: `${Math.min(100, (100 * running) / slots)}%` }} />
      </span>
      {running} / {slots}
    </span>
  );
}

function Servers() {
  const text = useText();
  const { actIfConfirmed } = useAction();
  const shared = useGet("/servers", undefined, { ...OFTEN, enabled: useCurrentUser().is_admin }).data ?? [];

  async function forget({ id, url }: Schema<"ServerView">) {
    await actIfConfirmed(
      { title: text.forgetTitle(url), content: text.forgets, verb: text.forget },
      () => post("/servers/forget", { id }).then(() => refresh("all")),
      text.done,
    );
  }

  return (
    <Panel title={text.servers}>
      <div className="stack">
        <QueryResult query={useGet("/server", undefined, { everyMs: 10_000 })}>
          {({ version, timer, environment, pid }) => (
            <Descriptions
              size="small"
              column={4}
              items={[
                { label: text.version, children: version },
                { label: text.timer, children: <Tag tone={timer ? "good" : "warn"}>{timer ? text.on : text.off}</Tag> },
                { label: text.environment, children: environment ?? <Dash /> },
                { label: text.process, children: pid },
              ]}
            />
          )}
        </QueryResult>
        {shared.length > 0 && (
          <DataTable
            rowKey="id"
            dataSource={shared}
            columns={[
              { title: "ID", render: (_, { id }) => <code>{id}</code> },
              { title: text.address, dataIndex: "url" },
              { title: text.state, render: (_, { state }) => <Tag tone={TONES[state]}>{text[state]}</Tag> },
              { title: text.heard, render: (_, { silent_for }) => text.ago(duration(silent_for)) },
            ]}
            actions={
              shared.some(({ state }) => state === "down") &&
              ((server) =>
                server.state === "down" && (
                  <LinkButton danger onClick={() => forget(server)}>
                    {text.forget}
                  </LinkButton>
                ))
            }
          />
        )}
      </div>
    </Panel>
  );
}
