import { Button } from "antd";
import { useState } from "react";
import { Link } from "react-router";
import { useGet } from "@/api/queries";
import { counted, defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { Page, Panel } from "@/shared/ui/Page";
import { QueryTable } from "@/shared/ui/tables";
import { useProject } from "./project";
import { ChangeTag, PublishDialog } from "./PublishDialog";

const useText = defineText({
  title: ["Editor", "开发"],
  waiting: ["Drafts that are not online", "尚未上线的草稿"],
  none: [
    "Every draft is online. Choose a file in the tree, or make one with New.",
    "所有工作流的草稿都已上线。请在左侧选择文件，或点击“新建”。",
  ],
  unpulled: (count: number) => [
    `${counted(count, "file")} edited here. “dawnline pull” writes the edits to your project.`,
    `有 ${count} 个文件在线修改过，可用 dawnline pull 同步回本地项目。`,
  ],
});

export function Overview() {
  const [text, { space, files, may_edit }] = [useText(), useProject()];
  const query = useGet("/drafts/changes", { space }, { everyMs: 30_000 });
  const [isPublishing, setPublishing] = useState(false);
  const edited = files.filter((file) => file.edited).length;
  const publish = may_edit && !!query.data?.length && (
    <Button onClick={() => setPublishing(true)}>{text.publish}</Button>
  );
  return (
    <Page title={text.title} breadcrumb={space}>
      <Panel title={text.waiting} extra={publish}>
        <QueryTable
          query={query}
          empty={text.none}
          rowKey="workflow"
          pageSize={15}
          columns={[
            { title: text.workflow, render: (_, it) => <Link to={links.editor(space, it.path)}>{it.workflow}</Link> },
            { title: text.file, dataIndex: "path" },
            { title: text.state, render: (_, it) => <ChangeTag change={it} /> },
          ]}
        />
      </Panel>
      {edited > 0 && <span className="muted">{text.unpulled(edited)}</span>}
      {isPublishing && <PublishDialog workflows={[]} onClose={() => setPublishing(false)} />}
    </Page>
  );
}
