/** The columns that both histories have, and their cells. */

import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { versionName } from "@/shared/i18n/text";
import { CauseIcon } from "@/shared/instances/CauseIcon";
import { links } from "@/shared/links";
import { duration, elapsed, shortTime } from "@/shared/times";
import { useHistoryText } from "./text";
import type { Column } from "./useColumnLayout";
import type { Route, Row } from "./useSearch";
import "./history.css";

export function instanceLink(row: Row<Route>, task?: string): string {
  return links.instance({ ...row, id: row.instance }, task);
}

/** Includes the date if it differs from the business date, as it does for that date's last slot. */
function timeOfSlot({ slot, bizdate }: Row<Route>): string {
  return shortTime(slot).slice(slot.startsWith(bizdate) ? 11 : 5, 16);
}

/** Shows one line of the text, and the full text as a tooltip. */
export function Clipped({ children }: { children: string }) {
  return (
    <span className="clipped" title={children}>
      {children}
    </span>
  );
}

/** `to` is the link to the task's log. */
export function FailedTask({ failure, to }: { failure: Schema<"FailureView">; to: string }) {
  return (
    <span className="failed-task">
      <CauseIcon cause={failure.cause} named />
      <Link to={to} title={failure.message}>
        {failure.task}
      </Link>
    </span>
  );
}

export function useCommonColumns() {
  const text = useHistoryText();
  const columns = {
    workflow: {
      title: text.workflow,
      show: (row) => (
        <Link to={links.workflow(row.space, row.workflow)}>
          <Clipped>{row.workflow}</Clipped>
        </Link>
      ),
    },
    bizdate: {
      title: text.bizdate,
      sort: "bizdate",
      show: (row) => (
        <>
          <Link to={instanceLink(row)} title={text.instance}>
            {row.grain === "day" ? row.bizdate : `${row.bizdate} · ${timeOfSlot(row)}`}
          </Link>{" "}
          {row.adhoc && <span className="tag idle">{text.adhoc}</span>}
        </>
      ),
    },
    space: { title: text.space, show: (row) => row.space },
    owner: { title: text.owner, show: (row) => <Clipped>{row.owner}</Clipped> },
    slot: { title: text.slot, sort: "slot", show: (row) => shortTime(row.slot) },
    started: { title: text.started, sort: "started", show: (row) => shortTime(row.started) },
    ended: { title: text.ended, sort: "ended", show: (row) => shortTime(row.ended) },
    duration: {
      title: text.duration,
      sort: "duration",
      isNumber: true,
      show: (row) => duration(elapsed(row.started, row.ended)),
    },
    version: { title: text.version, show: (row) => row.version && versionName(row.version) },
    params: {
      title: text.parameters,
      show: (row) => (
        <Clipped>
          {Object.entries(row.params)
            .map((pair) => pair.join("="))
            .join(", ")}
        </Clipped>
      ),
    },
    instance: {
      title: text.instanceId,
      isNumber: true,
      show: (row) => <Link to={instanceLink(row)}>{row.instance}</Link>,
    },
  } satisfies Record<string, Omit<Column<Row<Route>>, "key">>;
  return Object.entries(columns).map(([key, column]): Column<Row<Route>> => ({ key, ...column }));
}
