import { Button } from "antd";
import { Link } from "react-router";
import { get, type Schema } from "@/api/client";
import { ApiError } from "@/api/errors";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { Code } from "@/shared/ui/Code";
import { Page, Panel } from "@/shared/ui/Page";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { useAction } from "@/shared/useAction";
import { fileName, kindOf, nameOf, SPACE_FILE } from "../paths";
import { useProject } from "../project";
import { StreamEditor } from "../stream/StreamEditor";
import { WorkflowEditor } from "../workflow/WorkflowEditor";
import { LibraryEditor } from "./LibraryEditor";
import { ScriptFile } from "./ScriptFile";

const useText = defineText({
  settings: ["Change it in Settings", "在“设置”中修改"],
  opaque: (size: number) => [
    `This file of ${size.toLocaleString("en")} bytes is too large to edit, or is not UTF-8 text.`,
    `该文件（${size} 字节）过大或不是 UTF-8 文本，无法在线编辑。`,
  ],
});

export function OpenFile({ path }: { path: string }) {
  const query = useGet("/draft/text", { space: useProject().space, path });
  const loaded = <QueryResult query={query}>{(stored) => <ByKind stored={stored} />}</QueryResult>;
  const isRefused = query.error instanceof ApiError && query.error.status >= 400 && query.error.status < 500;
  return query.data && !isRefused ? loaded : <Page title={nameOf(path)}>{loaded}</Page>;
}

function ByKind({ stored }: { stored: Schema<"DraftText"> }) {
  const [text, { space }, { act }] = [useText(), useProject(), useAction()];
  const { path } = stored;
  const kind = kindOf(path);

  async function download() {
    const { content } = await get("/draft", { space, path });
    const href = `data:application/octet-stream;base64,${content}`;
    Object.assign(document.createElement("a"), { href, download: fileName(path) }).click();
  }

  if (stored.text === null) {
    return (
      <Page title={nameOf(path)} actions={<Button onClick={() => act(download)}>{text.download}</Button>}>
        <Panel>
          <EmptyState>{text.opaque(stored.size)}</EmptyState>
        </Panel>
      </Page>
    );
  }
  if (path === SPACE_FILE) {
    return (
      <Page title={path} actions={<Link to="/settings/spaces">{text.settings}</Link>}>
        <Code label={path} text={stored.text} grammar="yaml" maxHeight="80vh" />
      </Page>
    );
  }
  if (kind === "workflow") return <WorkflowEditor stored={stored} />;
  if (kind === "stream") return <StreamEditor stored={stored} />;
  return kind ? <LibraryEditor kind={kind} stored={stored} /> : <ScriptFile stored={stored} />;
}
