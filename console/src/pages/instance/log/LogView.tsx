import {
  DownloadOutlined,
  DownOutlined,
  SearchOutlined,
  UpOutlined,
  VerticalAlignBottomOutlined,
  VerticalAlignTopOutlined,
} from "@ant-design/icons";
import { Slider, Space } from "antd";
import { useEffect, useState, useSyncExternalStore } from "react";
import { apiUrl } from "@/api/client";
import { IconButton } from "@/shared/ui/buttons";
import { InlineInput } from "@/shared/ui/formFields";
import { EmptyState, ErrorAlert, QueryResult } from "@/shared/ui/QueryResult";
import type { Attempt } from "../tasks";
import { LogLines } from "./LogLines";
import { LogWindow, reachesEnd } from "./LogWindow";
import { sizeOf, useText } from "./text";
import { useLogSearch } from "./useLogSearch";
import "./log.css";

const POLL_MS = 1000;
const SLIDER_STEPS = 1000;

/** Use the attempt's id as the React key. */
export function LogView({ attempt, name }: { attempt: Attempt; name: string }) {
  const text = useText();
  const [log] = useState(() => new LogWindow(attempt.id));
  const state = useSyncExternalStore(log.subscribe, log.snapshot);
  const search = useLogSearch(attempt.id, (offset) => void log.showAt(offset));
  const [top, setTop] = useState(0);
  const [dragged, setDragged] = useState<number>();
  useEffect(() => {
    void log.poll();
    const timer = window.setInterval(() => document.hidden || void log.poll(), POLL_MS);
    return () => clearInterval(timer);
  }, [log]);

  const { page, error, isFollowing } = state;
  if (!page)
    return (
      <QueryResult query={{ data: undefined, error: error ?? null, refetch: () => log.showEnd() }}>
        {() => null}
      </QueryResult>
    );
  if (page.absent)
    return <EmptyState>{page.absent === "purged" ? text.purged : text.elsewhere(attempt.worker ?? "")}</EmptyState>;
  if (page.size === 0) return <EmptyState>{page.ended ? text.empty : text.silent}</EmptyState>;

  const { progress, wanted } = search;
  const problem = error ?? (progress.is === "failed" ? progress.error : undefined);
  const isWhole = page.lines[0]?.start === 0 && (isFollowing || reachesEnd(page));
  function goTo(step: number) {
    const going =
      step === SLIDER_STEPS ? log.showEnd() : log.showAt(Math.floor((step / SLIDER_STEPS) * (page?.size ?? 0)));
    void going.then(() => setDragged(undefined));
  }

  return (
    <div className="filling">
      <div className="toolbar">
        <Space.Compact size="small">
          <InlineInput
            label={text.search}
            size="small"
            className="log-search"
            prefix={<SearchOutlined aria-hidden />}
            maxLength={500}
            value={wanted.text}
            onChange={(typed) => search.want({ text: typed })}
            onPressEnter={(event) => event.nativeEvent.isComposing || void search.find(event.shiftKey)}
          />
          <IconButton
            label={text.matchCase}
            aria-pressed={wanted.match_case}
            type={wanted.match_case ? "primary" : "default"}
            onClick={() => search.want({ match_case: !wanted.match_case })}
          >
            Aa
          </IconButton>
          <IconButton
            label={text.previous}
            icon={<UpOutlined />}
            disabled={!wanted.text}
            onClick={() => search.find(true)}
          />
          <IconButton
            label={text.next}
            icon={<DownOutlined />}
            disabled={!wanted.text}
            onClick={() => search.find(false)}
          />
        </Space.Compact>
        <span className="muted" role="status">
          {progress.is === "searching" && text.searching(Math.round((100 * progress.at) / page.size))}
          {(progress.is === "none" || progress.is === "noMore") && text[progress.is]}
        </span>
        <div className="toolbar end">
          {!page.ended && (
            <span className={`tag ${isFollowing ? "busy" : "idle"}`}>{isFollowing ? text.following : text.paused}</span>
          )}
          <span className="muted">{sizeOf(page.size)}</span>
          <Space.Compact size="small">
            <IconButton label={text.start} icon={<VerticalAlignTopOutlined />} onClick={() => log.showAt(0)} />
            <IconButton label={text.end} icon={<VerticalAlignBottomOutlined />} onClick={() => log.showEnd()} />
            <IconButton
              label={text.download}
              icon={<DownloadOutlined />}
              href={apiUrl("/attempts/{attempt}/log/download", { attempt: attempt.id })}
              download={`${name}.${attempt.number}.log`}
            />
          </Space.Compact>
        </div>
      </div>
      {problem && <ErrorAlert error={problem} title={text.notLoaded} />}
      <LogLines log={log} state={state} pattern={search.pattern} match={search.match} onMove={setTop} />
      {!isWhole && (
        <Slider
          className="log-position"
          ariaLabelForHandle={text.position}
          max={SLIDER_STEPS}
          value={dragged ?? (isFollowing ? SLIDER_STEPS : Math.round((SLIDER_STEPS * top) / page.size))}
          tooltip={{ formatter: (step = 0) => sizeOf(Math.floor((step / SLIDER_STEPS) * page.size)) }}
          onChange={setDragged}
          onChangeComplete={goTo}
        />
      )}
    </div>
  );
}
