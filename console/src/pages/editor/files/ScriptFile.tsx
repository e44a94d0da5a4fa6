import { useState } from "react";
import type { Schema } from "@/api/client";
import { grammarOf } from "@/shared/ui/Code";
import { useDraft } from "../drafts/openDrafts";
import { useCheck, useProject } from "../project";
import { EditorFrame } from "./EditorFrame";
import { ScriptPane } from "./ScriptPane";

export function ScriptFile({ stored }: { stored: Schema<"DraftText"> }) {
  const { path } = stored;
  const [draft, state] = useDraft(useProject().space, stored);
  const [goTo, setGoTo] = useState<{ line: number }>();
  return (
    <EditorFrame draft={draft} state={state} onProblem={({ line }) => setGoTo({ line })}>
      <ScriptPane
        key={state.loadCount}
        place={{ path }}
        label={path}
        text={state.text}
        grammar={grammarOf(path)}
        onChange={state.mayEdit ? draft.type : undefined}
        marks={useCheck(path)?.problems}
        goTo={goTo}
      />
    </EditorFrame>
  );
}
