import { Link } from "react-router";
import { defineText } from "@/shared/i18n/text";
import { useCurrentUser } from "@/shared/session";

const useText = defineText({
  title: ["There are no workflows here yet", "这里还没有工作流"],
  lead: [
    "A workflow is a YAML file in a project. Once one is published, this page shows its runs and what needs attention.",
    "工作流是项目中的一个 YAML 文件。发布之后，这里会显示运行情况和需要处理的问题。",
  ],
  editor: ["Create a workflow in the Editor", "在“开发”中新建工作流"],
  rights: [
    "If there should be some, ask an administrator for a role in their space.",
    "如果这里本应有工作流，请联系管理员将你加入相应的作业空间。",
  ],
});

export function GettingStarted() {
  const text = useText();
  const me = useCurrentUser();
  return (
    <section className="panel stack getting-started">
      <h2>{text.title}</h2>
      <p className="muted">{text.lead}</p>
      <Link to="/editor">{text.editor}</Link>
      {!me.is_admin && <p className="muted">{text.rights}</p>}
    </section>
  );
}
