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
  terminal: ["To keep the project on your own machine instead, use a terminal:", "如果要在本机管理项目，请使用终端："],
  init: ["Make a project, with an example workflow", "创建项目，其中带有一个示例工作流"],
  apply: ["Publish the project's workflows and put them online", "发布项目中的工作流并上线"],
  elsewhere: [
    "If this server was not started in that project, sign in to it",
    "如果本服务不是在该项目中启动的，请先登录到本服务",
  ],
  demo: [
    "Or explore a month of real flight data, on a server of its own",
    "也可以另起一个演示服务，体验一个月的真实航班数据",
  ],
  rights: [
    "If there should be some, ask an administrator for a role in their space.",
    "如果这里本应有工作流，请联系管理员将你加入相应的作业空间。",
  ],
});

export function GettingStarted() {
  const text = useText();
  const me = useCurrentUser();
  const server = new URL(".", location.href).href.replace(/\/$/, "");
  const steps = [
    [text.init, "dawnline init"],
    [text.elsewhere, `export DAWNLINE_SERVER=${server}\ndawnline login ${me.is_admin ? "USER" : me.user}`],
    [text.apply, "dawnline apply"],
    [text.demo, "dawnline demo --serve"],
  ];
  return (
    <section className="panel stack getting-started">
      <h2>{text.title}</h2>
      <p className="muted">{text.lead}</p>
      <Link to="/editor">{text.editor}</Link>
      <p className="muted">{text.terminal}</p>
      {steps.map(([title, command]) => (
        <div key={command}>
          <h3>{title}</h3>
          <pre className="lines">{command}</pre>
        </div>
      ))}
      {!me.is_admin && <p className="muted">{text.rights}</p>}
    </section>
  );
}
