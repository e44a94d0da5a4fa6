/** Tests of connections and alert addresses, with each result shown in its table row. */

import { useState } from "react";
import { useAction } from "@/shared/useAction";
import { Tag } from "../parts";

interface Result {
  ok: boolean;
  message?: string | null;
}
type TestState = Result | "running" | undefined;

/** A result is shown only for the `version` of the settings that was tested. */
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
