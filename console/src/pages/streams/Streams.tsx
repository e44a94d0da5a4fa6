import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { links } from "@/shared/links";
import { useSpace } from "@/shared/session";
import { StateTag } from "@/shared/states";
import { useStreamKinds } from "@/shared/streamKinds";
import { duration } from "@/shared/times";
import { InlineInput } from "@/shared/ui/formFields";
import { Page, Panel } from "@/shared/ui/Page";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";
import { useUrlParams } from "@/shared/useUrlParams";
import { Controls } from "./Controls";
import { POLLING, VersionStamp } from "./parts";
import { useText } from "./text";

export default function Streams() {
  const [text, kinds, space, [urlParams, change]] = [useText(), useStreamKinds(), useSpace(), useUrlParams()];
  const search = urlParams.get("search") ?? "";
  const finder = (
    <InlineInput
      label={text.find}
      allowClear
      style={{ width: 220 }}
      defaultValue={search}
      onChange={(typed) => change({ search: typed })}
    />
  );
  return (
    <Page title={text.title} actions={finder}>
      <Panel>
        <QueryResult query={useGet("/streams", { space }, POLLING)}>
          {(streams) => (
            <DataTable<Schema<"StreamView">>
              rowKey={(it) => `${it.space}/${it.name}`}
              dataSource={streams.filter(({ name }) => name.toLowerCase().includes(search.toLowerCase()))}
              locale={{ emptyText: <EmptyState>{streams.length ? text.noMatch : text.none}</EmptyState> }}
              columns={[
                {
                  title: text.name,
                  render: (_, it) => (
                    <>
                      <Link to={links.stream(it.space, it.name)}>{it.name}</Link>
                      <div className="muted">{[space ? "" : it.space, it.description].filter(Boolean).join(" · ")}</div>
                    </>
                  ),
                },
                { title: text.type, className: "nowrap", render: (_, it) => kinds[it.kind] },
                { title: text.status, render: (_, it) => <StateTag state={it.status} /> },
                { title: text.running, render: (_, it) => <StateTag state={it.state} /> },
                { title: text.uptime, className: "nowrap", render: (_, it) => duration(it.instance?.uptime) },
                { title: text.restarts, render: (_, it) => it.instance?.restarts },
                { title: text.published, render: (_, it) => <VersionStamp version={it.latest} of="published" /> },
                {
                  title: text.putOnline,
                  render: (_, it) => it.online && <VersionStamp version={it.online} of="online" />,
                },
                {
                  title: text.actions,
                  render: (_, it) => (
                    <div className="toolbar">
                      <Controls stream={it} size="small" />
                    </div>
                  ),
                },
              ]}
            />
          )}
        </QueryResult>
      </Panel>
    </Page>
  );
}
