import type { Schema } from "@/api/client";
import type { YamlMap } from "../document";
import { useDraft } from "../drafts/openDrafts";
import { Fields } from "../forms/Field";
import { useProject } from "../project";
import { FormEditor } from "./FormEditor";

const FIRST = ["description", "inputs"];

/** Edits a dataset or a transform. */
export function LibraryEditor({ kind, stored }: { kind: "dataset" | "transform"; stored: Schema<"DraftText"> }) {
  const { space, shapes } = useProject();
  const [draft, state] = useDraft(space, stored);
  const only = [...new Set([...FIRST, ...Object.keys(shapes[kind])])];
  const onChange = (next: YamlMap, field?: string) => draft.edit(() => next, { field });
  return (
    <FormEditor {...{ draft, state }}>
      {(form) => <Fields {...form} shapes={shapes[kind]} {...{ only, onChange }} />}
    </FormEditor>
  );
}
