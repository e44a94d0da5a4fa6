import { counted, defineText } from "../i18n/text";
import { EmptyState, QueryResult, type QueryState } from "./QueryResult";

const LINES_SHOWN = 5000;
const TONES: Record<string, string> = { "+": "good", "-": "bad", "@": "busy" };

const useText = defineText({
  same: ["There is no difference.", "内容相同。"],
  rest: (count: number) => [`${counted(count, "more line")} not shown`, `另有 ${count} 行未显示`],
});

/** Shows a unified diff. */
export function Diff({ label, diff }: { label: string; diff: string }) {
  const text = useText();
  if (!diff) return <EmptyState>{text.same}</EmptyState>;
  const lines = diff.trimEnd().split("\n");
  const toneOf = (line: string) => (/^(---|\+\+\+) .* \([\w ]+\)$/.test(line) ? "idle" : TONES[line.charAt(0)]);
  return (
    <>
      <pre className="diff inset" role="region" tabIndex={0} aria-label={label}>
        {lines.slice(0, LINES_SHOWN).map((line, place) => (
          <span key={place} className={toneOf(line)}>
            {line}
          </span>
        ))}
      </pre>
      {lines.length > LINES_SHOWN && <span className="muted">{text.rest(lines.length - LINES_SHOWN)}</span>}
    </>
  );
}

export function QueryDiff({ label, query }: { label: string; query: QueryState<{ diff: string }> }) {
  return <QueryResult query={query}>{({ diff }) => <Diff label={label} diff={diff} />}</QueryResult>;
}
