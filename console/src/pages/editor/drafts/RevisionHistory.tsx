import { Button, Drawer, Select, Space } from "antd";
import { useState } from "react";
import { post, type Schema } from "@/api/client";
import { useGet, usePages } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { minuteTime } from "@/shared/times";
import { QueryDiff } from "@/shared/ui/Diff";
import { InlineInput } from "@/shared/ui/formFields";
import { EmptyState, LoadMore, QueryResult } from "@/shared/ui/QueryResult";
import { useAction } from "@/shared/useAction";
import type { Draft, DraftState } from "./Draft";
import { refreshDraftQueries, saveAll } from "./openDrafts";

const useText = defineText({
  title: (path: string) => [`History of ${path}`, `${path} 的修订历史`],
  message: ["What has changed", "修改说明"],
  commit: ["Commit", "提交"],
  committed: ["Committed", "已提交"],
  none: ["Commit the draft to keep a version that you can come back to.", "提交草稿后，就可以随时对比或还原到该版本。"],
  kept: ["Kept before it was overwritten", "被覆盖前自动保留"],
  current: ["Same as the draft", "与草稿相同"],
  against: ["Compared with", "对比"],
  draft: ["The draft", "当前草稿"],
  revert: (number: number) => [`Revert to #${number}`, `还原到 #${number}`],
  reverted: ["Reverted. The draft as it was is in the history.", "已还原，原草稿保留在修订历史中。"],
  diff: ["Differences", "差异"],
});

export function RevisionHistory({ draft, state, onClose }: { draft: Draft; state: DraftState; onClose: () => void }) {
  const [text, { act }, { place }] = [useText(), useAction(), draft];
  const query = usePages("/draft/revisions", place);
  const [message, setMessage] = useState("");
  const [chosen, setChosen] = useState<number>();
  const [against, setAgainst] = useState(0);
  const revision = query.data?.find((each) => each.number === chosen) ?? query.data?.[0];
  const hash = () => saveAll(place.space).then(() => draft.state.hash ?? "");

  async function commit() {
    await post("/draft/revisions", { ...place, message, hash: await hash() });
    setMessage("");
  }

  async function revert(number: number) {
    draft.load(await post("/draft/revert", { ...place, number, replaces: await hash() }));
    refreshDraftQueries();
  }

  const line = (each: Schema<"RevisionView">) => (
    <li key={each.number} aria-current={each === revision}>
      <button type="button" className="text-button" onClick={() => setChosen(each.number)}>
        <strong>#{each.number}</strong> {each.message || <span className="muted">{text.kept}</span>}{" "}
        {each.hash === state.hash && <span className="tag good">{text.current}</span>}
        <span className="muted end">
          {each.made_by} · {minuteTime(each.made_at)} UTC
        </span>
      </button>
    </li>
  );
  return (
    <Drawer open title={text.title(place.path)} size={760} onClose={onClose}>
      <div className="stack">
        {state.mayEdit && (
          <Space.Compact>
            <InlineInput
              label={text.message}
              maxLength={500}
              value={message}
              onChange={setMessage}
              onPressEnter={() => message.trim() && act(commit, text.committed)}
            />
            <Button type="primary" disabled={!message.trim()} onClick={() => act(commit, text.committed)}>
              {text.commit}
            </Button>
          </Space.Compact>
        )}
        <QueryResult query={query}>
          {(all) =>
            all.length ? (
              <ul className="editor-revisions plain-list">{all.map(line)}</ul>
            ) : (
              <EmptyState>{text.none}</EmptyState>
            )
          }
        </QueryResult>
        <LoadMore query={query} />
        {revision && (
          <>
            <div className="toolbar">
              <strong>#{revision.number}</strong> {text.against}
              <Select
                aria-label={text.against}
                value={against}
                onChange={setAgainst}
                style={{ width: 130 }}
                options={[
                  { value: 0, label: text.draft },
                  ...(query.data ?? []).map(({ number }) => ({ value: number, label: `#${number}` })),
                ]}
              />
              {state.mayEdit && revision.hash !== state.hash && (
                <Button className="end" onClick={() => act(() => revert(revision.number), text.reverted)}>
                  {text.revert(revision.number)}
                </Button>
              )}
            </div>
            <Comparison {...place} old={revision.number} new={against || undefined} />
          </>
        )}
      </div>
    </Drawer>
  );
}

function Comparison(fields: { space: string; path: string; old: number; new?: number }) {
  const text = useText();
  return <QueryDiff label={text.diff} query={useGet("/draft/revisions/diff", fields)} />;
}
