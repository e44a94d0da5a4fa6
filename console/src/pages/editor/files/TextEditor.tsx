import { acceptCompletion, autocompletion, type CompletionContext } from "@codemirror/autocomplete";
import { indentService } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import CodeMirror, { EditorState, EditorView, keymap, Prec } from "@uiw/react-codemirror";
import { useEffect, useMemo, useState } from "react";
import { baseExtensions, type Grammar } from "@/shared/ui/Code";

const SETUP = { foldGutter: false, highlightActiveLineGutter: false, closeBrackets: false, autocompletion: false };
const TAB_COMPLETES = Prec.highest(keymap.of([{ key: "Tab", run: acceptCompletion }]));
/** Indents a new line like the previous line. Python uses its grammar's indentation instead. */
const SAME_INDENT = indentService.of(() => null);
const MACROS = ["$[yyyyMMdd]", "$[yyyy-MM-dd]", "$[yyyyMMdd-1]", "$[add_months(yyyyMMdd,-1)]"];

interface TextEditorProps {
  label: string;
  text: string;
  grammar: Grammar;
  /** Leave it out for a read-only editor. */
  onChange?: (text: string) => void;
  /** The parameter names that `$` completes, with their values. */
  names?: Record<string, string>;
  marks?: { line: number; message: string }[];
  /** Moves the cursor to this line whenever a new object is passed. */
  goTo?: { line: number };
  /** By default, the editor fills its parent. */
  maxHeight?: string;
}

export function TextEditor({ label, text, grammar, onChange, names, marks, goTo, maxHeight }: TextEditorProps) {
  const [view, setView] = useState<EditorView>();
  const extensions = useMemo(() => {
    const override = [(context: CompletionContext) => complete(context, names ?? {}, grammar)];
    // Preselect no completion, so that Enter and Tab never replace what was typed.
    const completion = [autocompletion({ override, selectOnOpen: false }), TAB_COMPLETES];
    return [baseExtensions(grammar, label), completion, grammar === "python" ? [] : SAME_INDENT];
  }, [grammar, label, names]);
  const lineAt = (state: EditorState, line: number) => state.doc.line(Math.min(Math.max(line, 1), state.doc.lines));

  useEffect(() => {
    if (!view || !marks) return;
    const diagnostics = marks.map(({ line, message }) => {
      const { from, to } = lineAt(view.state, line);
      return { from, to, message, severity: "error" as const };
    });
    view.dispatch(setDiagnostics(view.state, diagnostics));
  }, [view, marks]);
  useEffect(() => {
    if (!view || !goTo) return;
    view.dispatch({ selection: { anchor: lineAt(view.state, goTo.line).from }, scrollIntoView: true });
    view.focus();
  }, [view, goTo]);

  // CodeMirror uses only LF. Keep a file's CRLF, or the diff would show every line as changed.
  const ending = text.includes("\r\n") && !/(^|[^\r])\n/.test(text) ? "\r\n" : "\n";
  return (
    <CodeMirror
      className={maxHeight ? "code" : "code filling"}
      value={text.replaceAll("\r\n", "\n")}
      readOnly={!onChange}
      theme="none"
      basicSetup={SETUP}
      extensions={extensions}
      minHeight={maxHeight && "72px"}
      maxHeight={maxHeight}
      onCreateEditor={setView}
      onChange={(typed) => onChange?.(typed.replaceAll("\n", ending))}
    />
  );
}

function complete(context: CompletionContext, names: Record<string, string>, grammar: Grammar) {
  const typed = context.matchBefore(/\$[{[]?[\p{L}\p{N}_.-]*/u);
  if (!typed) return null;
  const options = Object.entries(names).map(([name, detail]) => ({
    label: `\${${name}}`,
    // Python reads parameters from the environment. Only dotted names are replaced in its text.
    apply: grammar === "python" && !name.includes(".") ? `os.environ["${name}"]` : undefined,
    detail,
    boost: name.includes(".") ? -10 : 0,
  }));
  return { from: typed.from, options: [...options, ...MACROS.map((label) => ({ label, boost: -20 }))] };
}
