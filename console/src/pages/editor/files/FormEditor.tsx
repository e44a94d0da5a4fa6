import { Segmented } from "antd";
import { useState, type ReactNode } from "react";
import { useCommonText } from "@/shared/i18n/text";
import { Loading } from "@/shared/ui/QueryResult";
import { fieldErrorsOf, type FieldError, type YamlMap } from "../document";
import { FormScope } from "../forms/scope";
import { useCheck } from "../project";
import { EditorFrame, type EditorFrameProps } from "./EditorFrame";
import { useMode } from "./mode";
import { YamlMode } from "./YamlMode";

interface FormEditorProps extends Pick<EditorFrameProps, "draft" | "state" | "statusTags" | "actions"> {
  aside?: ReactNode;
  children: (form: { value: YamlMap; errors: FieldError[] }) => ReactNode;
}

/** Edits a file either in a form, whose fields are `children`, or as YAML. */
export function FormEditor({ aside, children, ...frame }: FormEditorProps) {
  const { draft, state } = frame;
  const { path } = draft.place;
  const text = useCommonText();
  const [mode, setMode] = useMode(["form", "yaml"], state);
  const [goTo, setGoTo] = useState<{ line: number }>();
  const errors = fieldErrorsOf(useCheck(path)?.problems);
  const options = [
    { value: "form" as const, label: text.form },
    { value: "yaml" as const, label: "YAML" },
  ];
  const views = <Segmented aria-label={text.mode} value={mode} options={options} onChange={setMode} />;
  return (
    <EditorFrame {...frame} views={views} onProblem={({ line }) => setGoTo({ line })}>
      {mode === "yaml" ? (
        <YamlMode {...{ draft, state, goTo }} />
      ) : state.document ? (
        <div key={state.loadCount} className="editor-body">
          <div className="panel editor-sheet">
            <FormScope value={{ path, document: state.document, disabled: !state.mayEdit }}>
              {children({ value: state.document, errors })}
            </FormScope>
          </div>
          {aside}
        </div>
      ) : (
        <Loading />
      )}
    </EditorFrame>
  );
}
