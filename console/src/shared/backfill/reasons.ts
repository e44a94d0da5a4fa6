/** The server says in English why an instance is left out, and names options as the commands have them. */

import { language } from "../preferences";
import { useStateLabels, type State } from "../states";

const WORDINGS: [said: RegExp, english: string, chinese: string][] = [
  [/^it is omitted$/, "it is unticked", "已取消勾选"],
  [/^it is excluded$/, "$&", "在黑名单中"],
  [/^it has succeeded$/, "$&", "已经成功"],
  [/^it is not due yet$/, "$&", "未到计划时间"],
  [/^what it needs is not due yet$/, "$&", "上游未到计划时间"],
  [/^it is held;.*/, "it is held for an operator; a backfill runs it", "已暂缓运行，需人工补数据"],
  [/^it has never run; operation (\d+) runs it once .*/, "$&", "从未运行，上游成功后将由操作 $1 自动运行"],
  [/^it follows the task "(\S+)", which has not succeeded$/, "$&", "上游任务“$1”尚未成功"],
  [/^it is outside the range$/, "$&", "不在日期范围内"],
  [/^it is in another space$/, "$&", "不在所选作业空间内"],
  [/^it has no task of those types$/, "$&", "没有所选类型的任务"],
  [/^its slot is not between (\S+) and (\S+)$/, "$&", "计划时间不在 $1 至 $2 之间"],
  [/^it is frozen$/, "$&", "已冻结"],
  [/^its tasks are frozen$/, "$&", "任务已冻结"],
  [/^it is downstream of something frozen$/, "$&", "上游已冻结"],
  [/^it was cancelled$/, "$&", "已被人工取消"],
  [/^it ran while the clock was ahead.*/, "$&", "它在时钟超前期间运行过，到计划时间后会重新运行"],
  [/^its SQL may have committed;.*/, "$&", "其 SQL 可能已提交；请先检查数据，再恢复运行或置为成功"],
  [
    /^it \w+ .*the (?:table|file) "(.+)", .*; filling that again .*/,
    "$&",
    "需要重新写入“$1”，但重新写入会产生重复数据",
  ],
  [/^it has not ended$/, "$&", "尚未结束"],
  [/^it is suspended;.*/, "it is suspended; resume it to let it go on", "已挂起，恢复运行后才会继续"],
  [/^its workflow is not named;.*/, "its workflow is not among those chosen", "其工作流不在所选范围内"],
  [
    /^it has never run;.* (\d+)` .*/,
    "it has never run; resuming operation $1 runs it",
    "从未运行，恢复操作 $1 即可运行",
  ],
  [/^it reads (.+), which is stale and is not repaired with it$/, "$&", "上游 $1 数据过期，且不在本次修复范围内"],
  [/^it was killed before its turn$/, "$&", "尚未轮到运行即被终止"],
  [/^an instance before it did not succeed in this plan$/, "$&", "本计划中排在它之前的实例未成功"],
  [/^its workflow has gone offline$/, "$&", "工作流已下线"],
  [/^it has been deleted$/, "$&", "实例已被删除"],
  [/^its schedule no longer has this period$/, "$&", "调度周期已变更，不再包含该实例"],
  [/^its period is gone from the schedule;.*/, "$&", "调度周期已不包含该实例；请按新周期补数据，再将它置为成功"],
  [/^version (\d+) has none of the selected tasks$/, "$&", "版本 $1 中没有所选任务"],
  [/^it has nothing left to run$/, "$&", "没有需要运行的任务"],
  [/^it needs (\S+) for (.+), whose state is failed$/, "$&", "上游 $1（$2）运行失败"],
  [/^it needs (\S+) for (.+), which never ran$/, "$&", "上游 $1（$2）从未运行"],
  [/^it needs (\S+) for (.+), (whose state is \w+|which did not succeed)$/, "$&", "上游 $1（$2）未成功"],
  [/^it needs (.+)/, "$&", "依赖未满足：$1"],
];

/** The parts of a sentence about what an instance needs, in the order in which they are replaced. */
const NEEDS: [said: RegExp, chinese: string][] = [
  [/^and ([\d,]+) more$/, "另有 $1 项"],
  [/task "(\S+)" of (\S+ for [\d-]+(?: \(slot \S+\))?)/g, "$2的任务“$1”"],
  [/ for ([\d-]+) \(slot (\S+)\)/g, "（$2）"],
  [/ for (\d{4}-[\d-]+)/g, "（$1）"],
  [/ reads the (?:table|file) "(.+)", which another date of (\S+) .*/, "读取的“$1”已被 $2 的其他业务日期覆盖"],
  [/ uses the (?:table|file) "(.+)", which another date has replaced$/, "使用的“$1”已被其他业务日期覆盖"],
  [/ uses the (?:table|file) "(.+)", which has been changed .*/, "使用的“$1”在写入后已被修改"],
  [/ appends to the (?:table|file) "(.+)", which an earlier .*/, "向“$1”追加数据，需要先由上游任务清理"],
  [/ needs /, "依赖 "],
  [/ follows "(\S+)", which has not succeeded$/, "的上游任务“$1”尚未成功"],
  [/, which never ran$/, "，但它从未运行"],
  [/, which did not succeed$/, "，但它没有成功"],
  [/, which ran under another schedule .*/, "，但它是按之前的调度周期运行的，覆盖的数据区间不同"],
  [/, which was begun before its slot was due .*/, "，但它是提前运行的，只对当次请求有效"],
];

export function useReason(): (reason: string) => string {
  const [isChinese, states] = [language.use() === "zh", useStateLabels()];
  return (reason) => {
    const wording = WORDINGS.find(([said]) => said.test(reason));
    const worded = wording ? reason.replace(wording[0], wording[isChinese ? 2 : 1]) : reason;
    if (!isChinese) return worded;
    return NEEDS.reduce((line, [said, chinese]) => line.replace(said, chinese), worded).replace(
      /, whose state is (\w+)$/,
      (_, state: State) => `，但它的状态是“${states[state]}”`,
    );
  };
}
