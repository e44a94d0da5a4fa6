/** Loads the settings of dawnline.yaml, and explains when they cannot be changed in the console. */

import { Alert } from "antd";
import type { ReactNode } from "react";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { minuteTime } from "@/shared/times";
import { QueryResult } from "@/shared/ui/QueryResult";

export type Settings = Schema<"SpaceSettings">;

const useText = defineText({
  no_file: [
    "These cannot be changed here until the project has been applied with its dawnline.yaml",
    "服务器上还没有此空间的 dawnline.yaml，执行 apply 之后才能在此修改",
  ],
  unsound: [
    "These cannot be changed here while the draft of dawnline.yaml has errors",
    "dawnline.yaml 的草稿有错误，修正之前无法在此修改",
  ],
  unapplied: [
    "These cannot be changed here while the draft of dawnline.yaml has changes that were not applied",
    "dawnline.yaml 的草稿中有尚未生效的修改，处理之前无法在此修改",
  ],
  trust: [
    "Only a server administrator can change these, as this space's tasks run under the server's own account",
    "此空间的任务以服务器自身的账号运行，因此只有系统管理员可以修改这些配置",
  ],
  edited: (user: string, time: string) => [
    `${user} changed dawnline.yaml here at ${time} UTC. Before the next apply, write that back to the project with`,
    `${user} 于 ${time} UTC 在线修改了 dawnline.yaml。下次 apply 之前，请先同步回项目：`,
  ],
});

/** Polls, because the query scans all of the space's workflows. */
export function useSettings(space: string) {
  return useGet("/settings", { space }, { everyMs: 10_000 });
}

interface SpaceFileProps {
  space: string;
  /** Whether the user's role allows changing these settings. */
  mayChange: boolean;
  children: (settings: Settings, canChange: boolean) => ReactNode;
}

export function SpaceFile({ space, mayChange, children }: SpaceFileProps) {
  const text = useText();
  return (
    <QueryResult query={useSettings(space)}>
      {(settings) => {
        const { obstacle, edited, edited_by, edited_at } = settings;
        return (
          <>
            {obstacle && (mayChange || obstacle.kind !== "trust") && (
              <Alert
                type={obstacle.kind === "trust" ? "info" : "warning"}
                showIcon
                title={
                  <>
                    {text[obstacle.kind]}
                    <details>
                      <summary className="muted">{text.details}</summary>
                      <span className="lines">{obstacle.message}</span>
                    </details>
                  </>
                }
              />
            )}
            {edited && !obstacle && (
              <Alert
                type="info"
                showIcon
                title={
                  <>
                    {text.edited(edited_by ?? "", minuteTime(edited_at))} <code>dawnline pull</code>
                  </>
                }
              />
            )}
            {children(settings, mayChange && !obstacle)}
          </>
        );
      }}
    </QueryResult>
  );
}
