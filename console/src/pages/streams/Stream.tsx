import { Alert, Button, Tabs } from "antd";
import { Link, useHref, useNavigate, useParams } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { links } from "@/shared/links";
import { hasRole } from "@/shared/session";
import { StateTag } from "@/shared/states";
import { useStreamKinds } from "@/shared/streamKinds";
import { duration, shortTime } from "@/shared/times";
import { Page, Panel } from "@/shared/ui/Page";
import { PropertyList } from "@/shared/ui/PropertyList";
import { QueryResult } from "@/shared/ui/QueryResult";
import { Controls } from "./Controls";
import { POLLING } from "./parts";
import { CodeTab, InstancesTab, LogTab, VersionsTab } from "./tabs";
import { useText } from "./text";

const TABS = { instances: InstancesTab, versions: VersionsTab, code: CodeTab, log: LogTab };

export default function Stream() {
  const { space = "", name = "" } = useParams();
  const query = useGet("/stream", { space, stream: name }, POLLING);
  const loaded = <QueryResult query={query}>{(stream) => <StreamPage stream={stream} />}</QueryResult>;
  return query.data ? loaded : <Page title={name}>{loaded}</Page>;
}

function StreamPage({ stream }: { stream: Schema<"StreamView"> }) {
  const [text, kinds, navigate] = [useText(), useStreamKinds(), useNavigate()];
  const { tab = "instances" } = useParams();
  const { space, name, instance, state, online, latest } = stream;
  const editor = useHref(links.editor(space, stream.path));
  const isLive = !!instance && !instance.ended;
  const actions = (
    <>
      {hasRole(stream.role, "developer") && <Button href={editor}>{text.edit}</Button>}
      <Controls stream={stream} />
    </>
  );
  const tags = (
    <>
      <StateTag state={stream.status} />
      <span data-testid="stream-state">
        <StateTag state={state} />
      </span>
    </>
  );
  const breadcrumb = <Link to="/streams">{text.title}</Link>;
  return (
    <Page title={name} {...{ breadcrumb, tags, actions }}>
      {state === "unknown" ? (
        <Alert type="warning" showIcon title={text.silent} description={instance?.message} />
      ) : (
        instance?.message && <Alert type="error" showIcon title={<span className="lines">{instance.message}</span>} />
      )}
      {stream.no_state && <Alert type="warning" showIcon title={text.noState} />}
      {isLive && online && instance.version !== online.number && (
        <Alert type="warning" showIcon title={text.notOnline(instance.version, online.number)} />
      )}
      {isLive && instance.version === online?.number && instance.version !== latest.number && (
        <Alert type="info" showIcon title={text.behind(instance.version, latest.number)} />
      )}
      <Panel>
        <div className="stack">
          {stream.description && <span className="lines">{stream.description}</span>}
          <PropertyList
            items={[
              [text.type, kinds[stream.kind]],
              [text.space, space],
              [text.cluster, stream.connection],
              [text.owner, stream.owner],
              [text.version, `v${(isLive ? instance.version : online?.number) ?? latest.number}`],
              [text.uptime, isLive && duration(instance.uptime)],
              [text.restarts, isLive && instance.restarts],
              [text.checkpoints, isLive && instance.checkpoints],
              [text.lastSaved, shortTime(instance?.saved)],
              [text.savepoint, stream.savepoint && <code>{stream.savepoint}</code>],
            ]}
          />
        </div>
      </Panel>
      <Panel>
        <Tabs
          size="small"
          destroyOnHidden
          activeKey={tab}
          items={Object.entries(TABS).map(([key, Tab]) => ({
            key,
            label: text[key as keyof typeof TABS],
            children: <Tab stream={stream} />,
          }))}
          onChange={(key) => navigate(`${links.stream(space, name)}/${key}`)}
        />
      </Panel>
    </Page>
  );
}
