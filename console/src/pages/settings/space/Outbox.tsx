import { Segmented } from "antd";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { usePages } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import type { Tone } from "@/shared/states";
import { clockTime, shortTime } from "@/shared/times";
import { Panel } from "@/shared/ui/Page";
import { QueryTable } from "@/shared/ui/tables";
import { useUrlParams } from "@/shared/useUrlParams";
import { Dash, Tag } from "../parts";
import { useAlertKinds } from "./alertKinds";

const useText = defineText({
  title: ["Messages", "告警记录"],
  pending: ["Waiting", "待发送"],
  sent: ["Sent", "已发送"],
  given_up: ["Given up", "已放弃"],
  empty: ["No alert has been raised in this space.", "此空间还没有产生过告警。"],
  noMatch: ["No message is in that state.", "没有处于该状态的告警。"],
  message: ["Message", "内容"],
  open: ["Open the details", "查看详情"],
  to: ["To", "通知渠道"],
  tries: (count: number) => [`Tries: ${count}.`, `已尝试 ${count} 次。`],
  next: (time: string) => [`Next at ${time}.`, `${time} 重试。`],
});

type State = Schema<"AlertView">["state"];
const TONES: Record<State, Tone> = { pending: "warn", sent: "good", given_up: "bad" };
const STATES = Object.keys(TONES) as State[];

export function Outbox({ space }: { space: string }) {
  const text = useText();
  const kinds = useAlertKinds();
  const [urlParams, change] = useUrlParams();
  const state = STATES.find((each) => each === urlParams.get("state"));
  // Deliveries do not trigger live updates, so this query polls.
  const query = usePages("/alerts", { space, state: state && [state], limit: 50 }, { keep: true, everyMs: 3000 });
  const filter = (
    <Segmented
      aria-label={text.state}
      value={state ?? ""}
      onChange={(chosen) => change({ state: chosen })}
      options={[{ value: "", label: text.all }, ...STATES.map((value) => ({ value, label: text[value] }))]}
    />
  );
  return (
    <Panel title={text.title} extra={filter}>
      <QueryTable
        query={query}
        rowKey="id"
        empty={state ? text.noMatch : text.empty}
        columns={[
          { title: text.time, className: "nowrap", render: (_, { created }) => shortTime(created) },
          { title: text.type, className: "nowrap", render: (_, { kind }) => kinds[kind] },
          { title: text.message, width: "50%", render: (_, alert) => <Message alert={alert} /> },
          {
            title: text.workflow,
            render: (_, { workflow }) =>
              workflow ? <Link to={links.workflow(space, workflow)}>{workflow}</Link> : <Dash />,
          },
          { title: text.to, render: (_, { channel }) => <code>{channel}</code> },
          { title: text.state, render: (_, { state }) => <Tag tone={TONES[state]}>{text[state]}</Tag> },
        ]}
      />
    </Panel>
  );
}

function Message({ alert }: { alert: Schema<"AlertView"> }) {
  const text = useText();
  // Use only the route: the link has the server's public URL, which may differ from the URL in use.
  const route = alert.link.split("#")[1];
  return (
    <>
      <details>
        <summary className="settings-wrap">{alert.title}</summary>
        <pre className="settings-box inset">{alert.text}</pre>
        {route?.startsWith("/") && <Link to={route}>{text.open}</Link>}
      </details>
      {alert.state !== "sent" && alert.error && (
        <div className="muted lines">
          {text.tries(alert.tries)} {alert.next_try && text.next(clockTime(alert.next_try))} {alert.error}
        </div>
      )}
    </>
  );
}
