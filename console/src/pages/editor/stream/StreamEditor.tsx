import { Button, Segmented } from "antd";
import { useState } from "react";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { STREAM_KINDS, useStreamKinds } from "@/shared/streamKinds";
import { Code } from "@/shared/ui/Code";
import { Panel } from "@/shared/ui/Page";
import { EmptyState } from "@/shared/ui/QueryResult";
import { child, type YamlMap, type YamlValue } from "../document";
import { useDraft } from "../drafts/openDrafts";
import { PublishedTags } from "../files/EditorFrame";
import { FormEditor } from "../files/FormEditor";
import { FieldRow, Fields } from "../forms/Field";
import { useProject } from "../project";
import { PublishStream } from "./PublishStream";

const useText = defineText({
  preview: ["SQL sent to Flink", "提交给 Flink 的 SQL"],
  unsound: ["The SQL is shown when the stream has no problems.", "修正全部问题后即可预览。"],
  running: ["How it runs", "运行配置"],
});

type Kind = (typeof STREAM_KINDS)[number];

const FIRST: Record<Kind, YamlValue> = { flink_sql: "", pipeline: { source: {}, sink: {} }, flink_jar: {} };

export function StreamEditor({ stored }: { stored: Schema<"DraftText"> }) {
  const [text, kinds] = [useText(), useStreamKinds()];
  const { space, shapes } = useProject();
  const [draft, state] = useDraft(space, stored);
  const [isPublishing, setPublishing] = useState(false);

  const compiled = useGet("/stream/draft", draft.place, { everyMs: 30_000 }).data;
  const { document } = state;
  const kind = STREAM_KINDS.find((each) => child(document, each) !== undefined) ?? "flink_sql";
  const isKind = (key: string) => STREAM_KINDS.some((each) => each === key);

  // Keep the kind's key when its value is emptied, because that key decides the stream's kind.
  const onChange = (next: YamlMap, field?: string) =>
    draft.edit(() => (next[kind] === undefined ? { ...next, [kind]: FIRST[kind] } : next), { field });
  const retype = (chosen: Kind) =>
    draft.edit((old) => ({
      ...Object.fromEntries(Object.entries(old).filter(([key]) => !isKind(key))),
      [chosen]: FIRST[chosen],
    }));

  const statusTags = compiled?.published_as && compiled.version && (
    <PublishedTags
      to={links.stream(space, compiled.published_as)}
      version={compiled.version}
      online={compiled.online}
      differs={!!compiled.diff}
    />
  );
  const actions = (
    <Button type="primary" onClick={() => setPublishing(true)}>
      {text.publish}
    </Button>
  );
  const aside = kind !== "flink_jar" && (
    <aside className="editor-side">
      <Panel title={text.preview}>
        {compiled?.sql ? (
          <Code label={text.preview} text={compiled.sql} grammar="sql" />
        ) : (
          <EmptyState>{text.unsound}</EmptyState>
        )}
      </Panel>
    </aside>
  );
  const options = STREAM_KINDS.map((value) => ({ value, label: kinds[value] }));
  const otherKeys = Object.keys(shapes.stream).filter((key) => !isKind(key));
  return (
    <>
      <FormEditor {...{ draft, state, statusTags, actions, aside }}>
        {(form) => (
          <>
            <FieldRow title={text.type}>
              <Segmented
                aria-label={text.type}
                disabled={!state.mayEdit}
                value={kind}
                options={options}
                onChange={retype}
              />
            </FieldRow>
            <Fields key={kind} {...form} shapes={shapes.stream} only={[kind]} onChange={onChange} />
            <h3>{text.running}</h3>
            <Fields {...form} shapes={shapes.stream} only={otherKeys} onChange={onChange} />
          </>
        )}
      </FormEditor>
      {isPublishing && <PublishStream place={draft.place} onClose={() => setPublishing(false)} />}
    </>
  );
}
