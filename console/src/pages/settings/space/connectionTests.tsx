/** Tests of connections and of alerts' addresses, whose results stand in their rows. */

import { useState } from "react";
import { useAction } from "@/shared/useAction";
import { Tag } from "../parts";

interface Result {
  ok: boolean;
  message?: string | null;
}
type TestState = Result | "running" | undefined;

/** A result is of one `version` of the settings, and is not shown beside another. */
export function useConnectionTests(version: string | null, runTest: (name: string) => Promise<Result>) {
  const { act } = useAction();
  const [tests, setTests] = useState<Record<string, TestState>>({});
  async function start(name: string) {
    const note = (result: TestState) => setTests((others) => ({ ...others, [`${version} ${name}`]: result }));
    note("running");
    note(await act(() => runTest(name)));
  }
  return { start, of: (name: string) => tests[`${version} ${name}`] };
}

export function TestResult({ result, good, bad }: { result: TestState; good: string; bad: string }) {
  return (
    <div role="status">
      {typeof result === "object" && (
        <>
          <Tag tone={result.ok ? "good" : "bad"}>{result.ok ? good : bad}</Tag>{" "}
          <span className="lines muted">{result.message}</span>
        </>
      )}
    </div>
  );
}
