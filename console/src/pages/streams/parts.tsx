import type { Schema } from "@/api/client";
import { shortTime } from "@/shared/times";

/** Checkpoints do not trigger live updates, so stream queries poll. */
export const POLLING = { everyMs: 2000 };

/** Returns the fields that identify a stream in a request. */
export function streamFields({ space, name }: Schema<"StreamView">) {
  return { space, stream: name };
}

export function VersionStamp({ version, of }: { version: Schema<"StreamVersion">; of: "published" | "online" }) {
  const time = version[`${of}_at`];
  return (
    time && (
      <span className="nowrap">
        v{version.number} · {version[`${of}_by`]}
        <div className="muted">{shortTime(time)}</div>
      </span>
    )
  );
}
