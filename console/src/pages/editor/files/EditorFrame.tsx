/** The frame around every editor: the file's name, status, history, problems and Publish button. */

import { HistoryOutlined, RedoOutlined, UndoOutlined } from "@ant-design/icons";
import { Button, Space } from "antd";
import { useState, type ReactNode } from "react";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { IconButton } from "@/shared/ui/buttons";
import { Page } from "@/shared/ui/Page";
import type { Draft, DraftState } from "../drafts/Draft";
import { RevisionHistory } from "../drafts/RevisionHistory";
import { SaveError, SaveStatus } from "../drafts/SaveStatus";
import { folderOf, kindOf, nameOf } from "../paths";
import { useCheck, useProject } from "../project";
import { PublishDialog } from "../PublishDialog";

const useText = defineText({
  undo: ["Undo", "撤销"],
  redo: ["Redo", "重做"],
  history: ["History", "修订历史"],
  never: ["Never published", "未发布"],
  online: (version: number) => [`v${version} online`, `v${version} 已上线`],
  offline: (version: number) => [`v${version} offline`, `v${version} 未上线`],
  usedBy: ["Used by", "被引用于"],
});

const USERS_SHOWN = 6;

export interface EditorFrameProps {
  draft: Draft;
  state: DraftState;
  /** Controls before the buttons, such as the mode switch. */
  views?: ReactNode;
  /** The publication status of a file that is not a workflow. */
  statusTags?: ReactNode;
  actions?: ReactNode;
  onProblem?: (problem: Schema<"ProblemView">) => void;
  children: ReactNode;
}

export function EditorFrame({ draft, state, views, statusTags, actions, onProblem, children }: EditorFrameProps) {
  const [text, { space }, { path }] = [useText(), useProject(), draft.place];
  const check = useCheck(path);
  const [dialog, setDialog] = useState<"history" | "publish">();
  const isWorkflow = kindOf(path) === "workflow";
  const { published, used_by: users = [], problems = [] } = check ?? {};
  const workflows = (isWorkflow ? [path] : users).filter((each) => kindOf(each) === "workflow").map(nameOf);
  const close = () => setDialog(undefined);
  const tags = (
    <>
      {isWorkflow && check && !published && <span className="tag idle">{text.never}</span>}
      {published && (
        <PublishedTags {...published} to={links.workflow(space, published.workflow)} differs={!published.is_same} />
      )}
      {statusTags}
      <SaveStatus state={state} />
    </>
  );
  const buttons = (
    <>
      {views}
      {state.mayEdit && (
        <Space.Compact>
          <IconButton label={text.undo} icon={<UndoOutlined />} disabled={!state.canUndo} onClick={draft.undo} />
          <IconButton label={text.redo} icon={<RedoOutlined />} disabled={!state.canRedo} onClick={draft.redo} />
        </Space.Compact>
      )}
      <Button icon={<HistoryOutlined aria-hidden />} onClick={() => setDialog("history")}>
        {text.history}
      </Button>
      {state.mayEdit && actions}
      {state.mayEdit && workflows.length > 0 && (
        <Button type="primary" onClick={() => setDialog("publish")}>
          {text.publish}
        </Button>
      )}
    </>
  );
  return (
    <Page title={nameOf(path)} breadcrumb={folderOf(path)} tags={tags} actions={buttons}>
      <SaveError draft={draft} state={state} />
      {users.length > 0 && (
        <div className="toolbar muted">
          {text.usedBy}
          {users.slice(0, USERS_SHOWN).map((user) => (
            <Link key={user} to={links.editor(space, user)}>
              {nameOf(user)}
            </Link>
          ))}
          {users.length > USERS_SHOWN && `+${users.length - USERS_SHOWN}`}
        </div>
      )}
      {children}
      {problems.length > 0 && (
        <section className="editor-problems" aria-label={text.problems(problems.length)}>
          <span className="tag bad">{text.problems(problems.length)}</span>
          <ul className="plain-list" tabIndex={0}>
            {problems.map((problem, index) => (
              <li key={index}>
                {problem.file === path ? (
                  <button type="button" className="text-button" onClick={() => onProblem?.(problem)}>
                    {problem.keys?.join(" › ") || `${problem.file}:${problem.line}`}
                  </button>
                ) : (
                  <Link to={links.editor(space, problem.file)}>{`${problem.file}:${problem.line}`}</Link>
                )}{" "}
                {problem.message}
              </li>
            ))}
          </ul>
        </section>
      )}
      {dialog === "history" && <RevisionHistory draft={draft} state={state} onClose={close} />}
      {dialog === "publish" && <PublishDialog workflows={workflows} onClose={close} />}
    </Page>
  );
}

/** The published version of a file, and whether the draft differs from it. */
export function PublishedTags(props: { to: string; version: number; online?: boolean; differs: boolean }) {
  const { to, version, online, differs } = props;
  const text = useText();
  return (
    <>
      <Link to={to}>
        <span className={`tag ${online ? "good" : "idle"}`}>{text[online ? "online" : "offline"](version)}</span>
      </Link>
      {differs && <span className="tag busy">{text.differs}</span>}
    </>
  );
}
