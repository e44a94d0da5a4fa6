import { counted, defineText } from "../i18n/text";

export const useActionText = defineText({
  release: ["Release", "解冻实例"],
  kill: [
    "Running tasks are ended with their processes and SQL, and those that have not started are cancelled. The timer does not run the slot again.",
    "运行中的任务连同其进程和 SQL 会被终止，尚未开始的任务会被取消，定时调度不会再补跑。",
  ],
  killTask: [
    "The task is ended with its processes and SQL, and its downstream tasks are cancelled. Other branches go on.",
    "该任务连同其进程和 SQL 会被终止，其下游任务随之取消，其他分支继续运行。",
  ],
  rerun: [
    "These tasks run again, whatever their result was. Earlier attempts and their logs are kept.",
    "无论之前结果如何，所选任务都会重新运行；历次尝试及其日志仍会保留。",
  ],
  resume: [
    "Failed, blocked and cancelled tasks run again, with their downstream tasks. Other successes are kept.",
    "失败、上游失败和已取消的任务及其下游会重新运行，其余已成功的任务保持不变。",
  ],
  markSuccess: [
    "Success is recorded without running anything. Waiting downstream tasks then start, with the current data.",
    "不实际运行，直接记为成功。等待它的下游随后会基于现有数据开始运行。",
  ],
  delete: [
    "Its runs, attempts and logs are removed for good. It then counts as never having run: downstream instances wait, and the timer does not create it again.",
    "运行记录、尝试和日志将被永久删除。此后该实例视为从未运行：依赖它的下游会一直等待，定时调度也不会重新生成。",
  ],
  releaseSays: ["It goes on, while its workflow stays frozen.", "实例将继续运行，所属工作流仍保持冻结。"],
  skipHeld: ["Cancel it instead of running it", "不再运行，直接取消"],
  tasks: ["Tasks", "任务"],
  unsuccessful: ["All that have not succeeded", "所有未成功的任务"],
  downstream: ["Also the tasks that follow", "同时重跑下游任务"],
  latest: ["Online version", "最新上线版本"],
  original: ["Original version", "实例原版本"],
  chooseVersion: [
    "Another version is online now. Choose which one to run.",
    "当前上线的已是另一个版本，请选择要运行的版本。",
  ],
  unmet: ["Missing upstream", "上游未就绪时"],
  refuse: ["Do not start", "不启动"],
  upstream: ["Run it too", "一并运行上游"],
  ignore: ["Ignore dependencies", "忽略依赖"],
  noRetry: ["Do not retry on failure", "失败后不重试"],
  output: (name: string) => [`Output ${name}`, `输出 ${name}`],
  affects: (n: number) => [`Affects ${counted(n, "instance")}`, `将影响 ${n} 个实例`],
  stale: (n: number) => [`${counted(n, "instance")} will become stale`, `${n} 个实例的数据将过期`],
  noneStale: ["Nothing will become stale.", "不会有实例因此数据过期。"],
  leftOut: (n: number) => [`${counted(n, "instance")} left out`, `${n} 个实例不会处理`],
  andMore: (n: number) => [`and ${n} more`, `另有 ${n} 个`],
  cannot: ["This cannot be done now", "暂时无法执行"],
  done: (n: number) => [`Accepted for ${counted(n, "instance")}`, `已提交，共 ${n} 个实例`],
});
