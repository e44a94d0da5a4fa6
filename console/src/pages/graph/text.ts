import { counted } from "@/shared/i18n/defineLabels";
import { defineText } from "@/shared/i18n/text";

const n = (count: number) => count.toLocaleString("en");

export const useText = defineText({
  title: ["Dependencies", "依赖与血缘"],
  view: ["What is shown", "视图"],
  workflows: ["Workflows", "工作流依赖"],
  tables: ["Table lineage", "表血缘"],
  findWorkflow: ["Start from a workflow", "选择起点工作流"],
  findTable: ["Start from a table", "选择起点表"],
  noSuchTable: ["No table has such a name", "没有匹配的表"],
  up: ["Upstream", "上游"],
  down: ["Downstream", "下游"],
  levels: (count: number) => [count ? counted(count, "level") : "None", count ? `${count} 层` : "不展开"],
  collapse: ["Undo expansions", "重置展开"],
  hint: ["Click a node for details; right-click for actions.", "单击节点查看详情，右键打开操作菜单。"],
  findNode: ["Locate in the graph", "在图中定位"],
  drawn: (count: number) => [`${n(count)} in this graph`, `图中共 ${n(count)} 个节点`],
  troubled: ["Needs attention", "需要关注"],
  noWorkflows: [
    "No workflow is online here. Those that are put online appear with their dependencies.",
    "这里还没有已上线的工作流。工作流上线后，会在此显示它们的依赖关系。",
  ],
  noTables: [
    "No online task reads or writes a table. Lineage comes from SQL, sync, refresh, transform and check tasks.",
    "已上线的任务没有读写任何表。血缘来自 SQL、同步、刷新、转换和质量检查任务。",
  ],
  bounded: (shown: number, omitted: number) => [
    `Showing ${n(shown)} of ${n(shown + omitted)}. Start from one node, or take fewer levels, to see the rest.`,
    `共 ${n(shown + omitted)} 个节点，当前显示 ${n(shown)} 个。可另选起点或减少层数来查看其余部分。`,
  ],
  showUpTo: (count: number) => [`Show up to ${n(count)}`, `最多显示 ${n(count)} 个`],
  reading: (count: number) => [
    `Still reading the SQL of ${counted(count, "workflow")}, so this is not complete yet.`,
    `还有 ${n(count)} 个工作流的 SQL 正在解析，血缘暂不完整。`,
  ],
  unknown: (tasks: string) => [
    `Some SQL cannot be parsed, so tables may be missing for: ${tasks}`,
    `以下任务的部分 SQL 无法解析，血缘可能不全：${tasks}`,
  ],

  neighbours: ["Add its direct neighbours", "展开相邻节点"],
  allUp: ["Expand upstream (6 levels)", "展开上游（6 层）"],
  allDown: ["Expand downstream (6 levels)", "展开下游（6 层）"],
  inside: ["Open its tasks", "展开内部任务"],
  code: ["Code", "查看代码"],
  instances: ["Instances", "查看实例"],
  operationLog: ["Operation log", "操作记录"],
  logs: (date: string) => [`Logs of ${date}`, `${date} 的日志`],
  offline: ["Offline", "已下线"],
  noInstance: ["No instance", "无实例"],
  schedule: ["Schedule", "调度周期"],
  manual: ["No schedule", "无调度"],
  tasks: ["Tasks", "任务数"],
  needs: ["Direct upstream", "直接上游"],
  neededBy: ["Direct downstream", "直接下游"],
  notDrawn: (count: number) => [`${n(count)} more, not drawn`, `另有 ${n(count)} 个未展开`],
  writers: ["Written by", "写入任务"],
  readers: ["Read by", "读取任务"],
  nobody: ["No task that you can see", "没有可见的任务"],
  moreUses: (count: number) => [`and ${counted(count, "more task")}`, `另有 ${n(count)} 个任务`],
  tasksOf: (name: string) => [`Tasks of ${name}`, `${name} 的内部任务`],
  taskHint: ["Click or right-click a task for its actions.", "单击或右键任务，可对其操作。"],
  findTask: ["Locate a task", "定位任务"],
});
