/** Asks the server each second whether anything has changed, and if so refetches the queries on screen. */

import { useEffect, useState } from "react";
import { get } from "./client";
import { hasStatus } from "./errors";
import { refresh } from "./queries";

const EVERY_MS = 1000;
const TIMEOUT_MS = 15_000;

export type ConnectionState = "live" | "lost" | "expired";

export function useLiveUpdates(): ConnectionState {
  const [connection, setConnection] = useState<ConnectionState>("live");
  useEffect(() => {
    let isMounted = true;
    let last: number | ConnectionState | undefined;
    let timer: number;

    async function poll() {
      const before = last;
      const started = performance.now();
      if (!document.hidden) {
        last = await get("/pulse", undefined, AbortSignal.timeout(TIMEOUT_MS)).catch((error) =>
          hasStatus(error, 401) ? "expired" : "lost",
        );
        setConnection(typeof last === "number" ? "live" : last);
      }
      if (typeof last === "number" && last !== before) {
        await refresh(typeof before === "string" ? "all" : "live");
      }
      // Poll less often when refetching is slow, to spare a busy server.
      const took = typeof last === "number" ? performance.now() - started : 0;
      if (isMounted) timer = window.setTimeout(poll, Math.max(EVERY_MS, 2 * took));
    }

    timer = window.setTimeout(poll, 0);
    return () => {
      isMounted = false;
      clearTimeout(timer);
    };
  }, []);
  return connection;
}
