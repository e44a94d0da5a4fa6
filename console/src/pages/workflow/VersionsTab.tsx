import { ArrowRightOutlined } from "@ant-design/icons";
import { Button, Select } from "antd";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText, useCommonText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { hasRole } from "@/shared/session";
import { StateTag } from "@/shared/states";
import { minuteTime } from "@/shared/times";
import { QueryDiff } from "@/shared/ui/Diff";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";
import { useUrlParams } from "@/shared/useUrlParams";
import { useWorkflowActions } from "@/shared/workflows/actions";
import type { TabProps } from "./tabProps";

const useText = defineText({
  published: ["Published", "发布"],
  online: ["Last put online", "最近上线"],
  changes: ["Changes", "变更"],
  diff: ["Differences", "版本对比"],
  old: ["Old version", "旧版本"],
  new: ["New version", "新版本"],
  only: ["There is only one version, so there is nothing to compare.", "只有一个版本，暂无可对比的内容。"],
});

export function VersionsTab({ workflow, detail: { workflow: view } }: TabProps) {
  const text = useText();
  const common = useCommonText();
  const actions = useWorkflowActions();
  const [urlParams, change] = useUrlParams();
  const query = useGet("/versions", { workflow });
  const latest = view.latest_version ?? 1;
  const newer = Number(urlParams.get("new")) || latest;
  const older =
    Number(urlParams.get("old")) || (view.version && view.version !== newer ? view.version : newer - 1) || 1;
  const options = query.data?.map(({ version }) => ({ value: version, label: `v${version}` })).reverse();
  const stamp = (time: string | null, user: string | null) =>
    time && (
      <>
        {minuteTime(time)} <span className="muted">{user}</span>
      </>
    );

  function rowActions({ version, online }: Schema<"VersionView">) {
    const isEarlier = version < (view.version ?? 0);
    return (
      <span className="toolbar">
        <Link to={`${links.workflow(view.space, view.name, "code")}?version=${version}`}>{text.code}</Link>
        {version > 1 && (
          <Link replace to={`?old=${version - 1}&new=${version}`}>
            {text.changes}
          </Link>
        )}
        {!online && hasRole(view.role, "developer") && (
          <Button
            size="small"
            onClick={() => (isEarlier ? actions.rollback(workflow, version) : actions.online([workflow], version))}
          >
            {isEarlier ? text.rollback : common.online}
          </Button>
        )}
      </span>
    );
  }

  return (
    <div className="halves">
      <QueryResult query={query}>
        {(versions) => (
          <DataTable<Schema<"VersionView">>
            rowKey="version"
            dataSource={versions.toReversed()}
            pageSize={15}
            columns={[
              {
                title: common.version,
                className: "nowrap",
                render: (_, it) => (
                  <>
                    v{it.version} {it.online && <StateTag state="online" />}
                  </>
                ),
              },
              { title: text.published, render: (_, it) => stamp(it.published_at, it.published_by) },
              { title: text.online, render: (_, it) => stamp(it.online_at, it.online_by) },
              { title: common.actions, render: (_, it) => rowActions(it) },
            ]}
          />
        )}
      </QueryResult>
      {latest === 1 ? (
        <EmptyState>{text.only}</EmptyState>
      ) : (
        <section className="stack">
          <div className="toolbar">
            <h2>{text.diff}</h2>
            <Select
              aria-label={text.old}
              value={older}
              options={options}
              onChange={(old) => change({ old })}
              style={{ width: 80 }}
            />
            <ArrowRightOutlined aria-hidden />
            <Select
              aria-label={text.new}
              value={newer}
              options={options}
              onChange={(to) => change({ old: older, new: to })}
              style={{ width: 80 }}
            />
          </div>
          <Comparison workflow={workflow} old={older} new={newer} />
        </section>
      )}
    </div>
  );
}

function Comparison(fields: { workflow: string; old: number; new: number }) {
  const text = useText();
  return <QueryDiff label={text.diff} query={useGet("/diff", fields, { everyMs: 3_600_000 })} />;
}
