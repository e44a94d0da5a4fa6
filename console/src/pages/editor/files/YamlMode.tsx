import { Alert } from "antd";
import { useMemo } from "react";
import { defineText } from "@/shared/i18n/text";
import { Loading } from "@/shared/ui/QueryResult";
import type { Draft, DraftState } from "../drafts/Draft";
import { useCheck } from "../project";
import { TextEditor } from "./TextEditor";

const useText = defineText({
  unreadable: [
    "This is not valid YAML. Fix the text to use the other modes.",
    "内容不是有效的 YAML，修正后才能使用其他模式。",
  ],
});

export function YamlMode({ draft, state, goTo }: { draft: Draft; state: DraftState; goTo?: { line: number } }) {
  const [text, { path }] = [useText(), draft.place];
  const problems = useCheck(path)?.problems;
  const marks = useMemo(() => problems?.filter((each) => each.file === path), [problems, path]);
  // The text lacks the latest form edits until they are saved, and typing now would lose those edits.
  if (state.edited === "document") return state.error ? null : <Loading />;
  return (
    <>
      {!state.document && !state.edited && <Alert type="warning" showIcon title={text.unreadable} />}
      <div className="editor-body">
        <TextEditor
          key={state.loadCount}
          label="YAML"
          grammar="yaml"
          text={state.text}
          onChange={state.mayEdit ? draft.type : undefined}
          {...{ marks, goTo }}
        />
      </div>
    </>
  );
}
