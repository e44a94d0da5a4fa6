import { Button, Segmented } from "antd";
import { useState } from "react";
import { Link } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { STREAM_KINDS, useStreamKinds } from "@/shared/streamKinds";
import { Code } from "@/shared/ui/Code";
import { EmptyState, Panel } from "@/shared/ui/Page";
import { child, fieldErrorsOf, type YamlMap, type YamlValue } from "../document";
import { useDraft } from "../drafts/Draft";
import { EditorFrame } from "../files/EditorFrame";
import { useMode } from "../files/mode";
import { Loading, YamlMode } from "../files/YamlMode";
import { Caption, Fields } from "../forms/Field";
import { FormScope } from "../forms/scope";
import { useCheck, useProject } from "../project";
import { PublishStream } from "./PublishStream";

const useText = defineText({
  preview: ["As Flink gets it", "提交给 Flink 的 SQL"],
  unsound: ["It is shown once the stream has no problems.", "修正全部问题后即可预览。"],
  running: ["How it runs", "运行配置"],
  online: (version: number) => [`v${version} online`, `v${version} 已上线`],
  offline: (version: number) => [`v${version} offline`, `v${version} 未上线`],
});

type Kind = (typeof STREAM_KINDS)[number];

const FIRST: Record<Kind, YamlValue> = { flink_sql: "", pipeline: { source: {}, sink: {} }, flink_jar: {} };

export function StreamEditor({ stored }: { stored: Schema<"DraftText"> }) {
  const [text, kinds] = [useText(), useStreamKinds()];
  const [{ space, shapes }, { path }] = [useProject(), stored];
  const [draft, state] = useDraft(space, stored);
  const [mode, setMode] = useMode(["form", "yaml"], state);
  const [goTo, setGoTo] = useState<{ line: number }>();
  const [isPublishing, setPublishing] = useState(false);
  const errors = fieldErrorsOf(useCheck(path)?.problems);
  const compiled = useGet("/stream/draft", draft.place, { everyMs: 30_000 }).data;
  const { document } = state;
  const kind = STREAM_KINDS.find((each) => child(document, each) !== undefined) ?? "flink_sql";
  const isKind = (key: string) => STREAM_KINDS.some((each) => each === key);

  // The key of its kind stays when it is emptied, as that is what says which kind it is.
  const onChange = (next: YamlMap, field?: string) =>
    draft.edit(() => (next[kind] === undefined ? { ...next, [kind]: FIRST[kind] } : next), { field });
  const retype = (chosen: Kind) =>
    draft.edit((old) => ({
      ...Object.fromEntries(Object.entries(old).filter(([key]) => !isKind(key))),
      [chosen]: FIRST[chosen],
    }));

  const options = [
    { value: "form" as const, label: text.form },
    { value: "yaml" as const, label: "YAML" },
  ];
  const statusTags = compiled?.published_as && compiled.version && (
    <>
      <Link to={links.stream(space, compiled.published_as)}>
        <span className={`tag ${compiled.online ? "good" : "idle"}`}>
          {text[compiled.online ? "online" : "offline"](compiled.version)}
        </span>
      </Link>
      {compiled.diff && <span className="tag busy">{text.differs}</span>}
    </>
  );
  const form = document && { shapes: shapes.stream, value: document, errors, onChange };
  return (
    <EditorFrame
      {...{ draft, state, statusTags }}
      views={<Segmented aria-label={text.mode} value={mode} options={options} onChange={setMode} />}
      actions={
        <Button type="primary" onClick={() => setPublishing(true)}>
          {text.publish}
        </Button>
      }
      onProblem={({ line }) => setGoTo({ line })}
    >
      {mode === "yaml" ? (
        <YamlMode {...{ draft, state, goTo }} />
      ) : form ? (
        <div key={state.loadCount} className="editor-body">
          <div className="panel editor-sheet">
            <FormScope value={{ path, document: form.value, disabled: !state.mayEdit }}>
              <div className="editor-field">
                <Caption title={text.type} />
                <div>
                  <Segmented<Kind>
                    aria-label={text.type}
                    disabled={!state.mayEdit}
                    value={kind}
                    options={STREAM_KINDS.map((value) => ({ value, label: kinds[value] }))}
                    onChange={retype}
                  />
                </div>
              </div>
              <Fields key={kind} {...form} only={[kind]} />
              <h3>{text.running}</h3>
              <Fields {...form} only={Object.keys(shapes.stream).filter((key) => !isKind(key))} />
            </FormScope>
          </div>
          {kind !== "flink_jar" && (
            <aside className="editor-side">
              <Panel title={text.preview}>
                {compiled?.sql ? (
                  <Code label={text.preview} text={compiled.sql} grammar="sql" />
                ) : (
                  <EmptyState>{text.unsound}</EmptyState>
                )}
              </Panel>
            </aside>
          )}
        </div>
      ) : (
        <Loading />
      )}
      {isPublishing && <PublishStream place={draft.place} onClose={() => setPublishing(false)} />}
    </EditorFrame>
  );
}
