import { python } from "@codemirror/lang-python";
import { sql } from "@codemirror/lang-sql";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { tags } from "@lezer/highlight";
import CodeMirror, { EditorView } from "@uiw/react-codemirror";
import { useMemo } from "react";

const GRAMMARS = { sql, python, yaml, shell: () => StreamLanguage.define(shell), text: () => [] };
const SETUP = { foldGutter: false, highlightActiveLine: false, highlightActiveLineGutter: false };
const COLOURS = syntaxHighlighting(
  HighlightStyle.define([
    { tag: [tags.keyword, tags.definition(tags.propertyName)], color: "var(--busy)" },
    { tag: tags.string, color: "var(--good)" },
    { tag: [tags.number, tags.bool, tags.null, tags.typeName], color: "var(--cold)" },
    { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  ]),
);

export type Grammar = keyof typeof GRAMMARS;

const NAMES: [Grammar, RegExp][] = [
  ["sql", /\.(sql|hql)$/i],
  ["python", /\.py$/i],
  ["shell", /\.(ba)?sh$/i],
  ["yaml", /\.ya?ml$/i],
];

/** The grammar of a file, by its name. */
export function grammarOf(name: string): Grammar {
  return NAMES.find(([, pattern]) => pattern.test(name))?.[0] ?? "text";
}

/** The CodeMirror extensions that editors and read-only views share. */
export function baseExtensions(grammar: Grammar, label: string) {
  const attributes = EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" });
  return [GRAMMARS[grammar](), COLOURS, EditorView.lineWrapping, attributes];
}

export function Code({
  label,
  text,
  grammar,
  maxHeight = "70vh",
}: {
  label: string;
  text: string;
  grammar: Grammar;
  maxHeight?: string;
}) {
  const extensions = useMemo(() => baseExtensions(grammar, label), [grammar, label]);
  return (
    <CodeMirror
      className="code"
      value={text}
      readOnly
      theme="none"
      basicSetup={SETUP}
      extensions={extensions}
      maxHeight={maxHeight}
    />
  );
}
