import { Alert, Button, Modal } from "antd";
import { useState } from "react";
import { hasStatus } from "@/api/errors";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { shortTime } from "@/shared/times";
import { Code, grammarOf } from "@/shared/ui/Code";
import { ErrorAlert, QueryResult } from "@/shared/ui/QueryResult";
import { useAction } from "@/shared/useAction";
import { isTemporary, type Draft, type DraftState } from "./Draft";
import { refreshDraftQueries, useUnsavedDrafts } from "./openDrafts";

const useText = defineText({
  saving: ["Saving…", "保存中…"],
  failed: ["Not saved", "未保存"],
  conflict: ["Not saved", "未保存"],
  readOnly: ["Read only", "只读"],
  clash: [
    "Somebody else has changed this file. Your edits are not saved, and theirs are untouched.",
    "其他人修改了这个文件。你的修改尚未保存，对方的修改也未被覆盖。",
  ],
  revertToSaved: ["Discard what is not saved", "放弃未保存的修改"],
  stranded: (path: string) => [`${path} is not saved`, `${path} 尚未保存`],
  resolve: ["Resolve…", "处理冲突…"],
  title: ["Which version do you want to keep?", "保留哪个版本？"],
  theirs: (user: string, time: string) => [`As ${user} saved it at ${time} UTC`, `${user} 于 ${time} UTC 保存的内容`],
  gone: ["It has been moved or deleted.", "该文件已被移动或删除。"],
  kept: ["If you keep yours, theirs stays in the history.", "若保留你的版本，对方的版本会留在修订历史中。"],
  remade: [
    "If you keep yours, the file is created again at its old path.",
    "若保留你的版本，将在原位置重新创建该文件。",
  ],
  takeTheirs: ["Discard mine", "放弃我的修改"],
  keepMine: ["Keep mine", "保留我的版本"],
});

export function SaveStatus({ state: { status, mayEdit, error } }: { state: DraftState }) {
  const text = useText();
  return (
    <span role="status" aria-busy={status === "saving"} className={error ? "tag bad" : "muted"}>
      {mayEdit ? text[status] : text.readOnly}
    </span>
  );
}

export function SaveError({ draft, state }: { draft: Draft; state: DraftState }) {
  const text = useText();
  const [isOpen, setOpen] = useState(false);
  if (!state.error) return null;
  if (state.status !== "conflict") {
    const ways = (
      <div className="toolbar">
        <Button onClick={() => draft.flush()}>{text.retry}</Button>
        {!isTemporary(state.error) && <Button onClick={draft.revertToSaved}>{text.revertToSaved}</Button>}
      </div>
    );
    return <ErrorAlert error={state.error} title={text.failed} action={ways} />;
  }
  const resolve = <Button onClick={() => setOpen(true)}>{text.resolve}</Button>;
  return (
    <>
      <Alert type="error" showIcon title={text.clash} action={resolve} />
      {isOpen && <ConflictDialog draft={draft} onClose={() => setOpen(false)} />}
    </>
  );
}

/** Lists drafts whose save failed. They block publishing, testing and moving in their space. */
export function UnsavedDrafts({ space }: { space: string }) {
  const text = useText();
  const drafts = useUnsavedDrafts().filter(({ place }) => place.space === space);
  return (
    <div className="editor-unsaved">
      {drafts.map((draft) => (
        <section key={draft.place.path} className="panel stack" aria-label={text.stranded(draft.place.path)}>
          <h2 className="lines">{text.stranded(draft.place.path)}</h2>
          <SaveError draft={draft} state={draft.state} />
        </section>
      ))}
    </div>
  );
}

function ConflictDialog({ draft, onClose }: { draft: Draft; onClose: () => void }) {
  const [text, { act }] = [useText(), useAction()];
  const query = useGet("/draft/text", draft.place);
  const isGone = hasStatus(query.error, 404);
  const theirs = isGone ? undefined : query.data;
  const isKnown = isGone || query.isFetchedAfterMount;

  function discard() {
    draft.discard(theirs);
    refreshDraftQueries();
    onClose();
  }

  const footer = (
    <div className="toolbar">
      <span className="muted">{isGone ? text.remade : text.kept}</span>
      <Button className="end" danger disabled={!isKnown} onClick={discard}>
        {text.takeTheirs}
      </Button>
      <Button disabled={!isKnown} onClick={() => act(() => draft.overwrite(theirs).then(onClose))}>
        {text.keepMine}
      </Button>
    </div>
  );
  return (
    <Modal open title={text.title} width={820} footer={footer} onCancel={onClose}>
      {isGone ? (
        text.gone
      ) : (
        <QueryResult query={query}>
          {({ edited_by, edited_at, path, text: content }) => (
            <div className="stack">
              <h3>{text.theirs(edited_by, shortTime(edited_at))}</h3>
              <Code label={path} text={content ?? ""} grammar={grammarOf(path)} maxHeight="55vh" />
            </div>
          )}
        </QueryResult>
      )}
    </Modal>
  );
}
