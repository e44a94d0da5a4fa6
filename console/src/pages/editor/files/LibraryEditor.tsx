import { Segmented } from "antd";
import { useState } from "react";
import type { Schema } from "@/api/client";
import { useCommonText } from "@/shared/i18n/text";
import { fieldErrorsOf } from "../document";
import { useDraft } from "../drafts/Draft";
import { Fields } from "../forms/Field";
import { FormScope } from "../forms/scope";
import { useCheck, useProject } from "../project";
import { EditorFrame } from "./EditorFrame";
import { useMode } from "./mode";
import { Loading, YamlMode } from "./YamlMode";

const FIRST = ["description", "inputs"];

/** Of a dataset or a transform. */
export function LibraryEditor({ kind, stored }: { kind: "dataset" | "transform"; stored: Schema<"DraftText"> }) {
  const [text, { space, shapes }, { path }] = [useCommonText(), useProject(), stored];
  const [draft, state] = useDraft(space, stored);
  const [mode, setMode] = useMode(["form", "yaml"], state);
  const [goTo, setGoTo] = useState<{ line: number }>();
  const errors = fieldErrorsOf(useCheck(path)?.problems);
  const options = [
    { value: "form" as const, label: text.form },
    { value: "yaml" as const, label: "YAML" },
  ];
  const views = <Segmented aria-label={text.mode} value={mode} options={options} onChange={setMode} />;
  return (
    <EditorFrame {...{ draft, state, views }} onProblem={({ line }) => setGoTo({ line })}>
      {mode === "yaml" ? (
        <YamlMode {...{ draft, state, goTo }} />
      ) : state.document ? (
        <div key={state.loadCount} className="editor-body">
          <div className="panel editor-sheet">
            <FormScope value={{ path, document: state.document, disabled: !state.mayEdit }}>
              <Fields
                shapes={shapes[kind]}
                only={[...new Set([...FIRST, ...Object.keys(shapes[kind])])]}
                value={state.document}
                errors={errors}
                onChange={(next, field) => draft.edit(() => next, { field })}
              />
            </FormScope>
          </div>
        </div>
      ) : (
        <Loading />
      )}
    </EditorFrame>
  );
}
