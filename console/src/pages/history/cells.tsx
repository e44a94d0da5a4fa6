/** The columns that both histories have, and their cells. */

import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { CauseIcon } from "@/shared/instances/actions";
import { links } from "@/shared/links";
import { duration, elapsed, shortTime } from "@/shared/times";
import { useCommonText, versionName } from "@/shared/i18n/commonText";
import type { Column } from "./useColumnLayout";
import { useHistoryText } from "./text";
import type { Route, Row } from "./useSearch";
import "./history.css";

export function instanceLink(row: Row<Route>, task?: string): string {
  return links.instance({ ...row, id: row.instance }, task);
}

/** The last slot of a business date is on the next day. */
function timeOfSlot({ slot, bizdate }: Row<Route>): string {
  return shortTime(slot).slice(slot.startsWith(bizdate) ? 11 : 5, 16);
}

/** One line of it, and the whole on hovering. */
export function Clipped({ children }: { children: string }) {
  return (
    <span className="clipped" title={children}>
      {children}
    </span>
  );
}

/** `to` is its log. */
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
  const [text, words] = [useHistoryText(), useCommonText()];
  const columns = {
    workflow: {
      title: words.workflow,
      show: (row) => (
        <Link to={links.workflow(row.space, row.workflow)}>
          <Clipped>{row.workflow}</Clipped>
        </Link>
      ),
    },
    bizdate: {
      title: words.bizdate,
      sort: "bizdate",
      show: (row) => (
        <>
          <Link to={instanceLink(row)} title={words.instance}>
            {row.grain === "day" ? row.bizdate : `${row.bizdate} · ${timeOfSlot(row)}`}
          </Link>{" "}
          {row.adhoc && <span className="tag idle">{text.adhoc}</span>}
        </>
      ),
    },
    space: { title: words.space, show: (row) => row.space },
    owner: { title: words.owner, show: (row) => <Clipped>{row.owner}</Clipped> },
    slot: { title: words.slot, sort: "slot", show: (row) => shortTime(row.slot) },
    started: { title: words.started, sort: "started", show: (row) => shortTime(row.started) },
    ended: { title: words.ended, sort: "ended", show: (row) => shortTime(row.ended) },
    duration: {
      title: words.duration,
      sort: "duration",
      isNumber: true,
      show: (row) => duration(elapsed(row.started, row.ended)),
    },
    version: { title: words.version, show: (row) => row.version && versionName(row.version) },
    params: {
      title: words.parameters,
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
