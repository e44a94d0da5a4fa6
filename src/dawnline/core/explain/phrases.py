"""Root causes in English and in Chinese, for the API, forecasts and alerts alike."""

from dawnline.core.explain.root_causes import ReasonKind
from dawnline.core.state.descriptions import LIMITS, describe_instance
from dawnline.core.state.history import HoldCause
from dawnline.core.state.limits import LimitKind
from dawnline.core.state.states import Cause, Halt
from dawnline.core.state.workflows import Version
from dawnline.messages import Language
from dawnline.model.dates.slots import Grain, Slot

Phrase = tuple[str, str]

CAUSES: dict[ReasonKind, Phrase] = {
    ReasonKind.FAILED: ("{it} failed", "{it} 失败"),
    ReasonKind.SUSPENDED: ("{it} failed, and the instance is suspended", "{it} 失败，实例已挂起"),
    ReasonKind.CANCELLED: ("{it} was cancelled", "{it} 已被取消"),
    ReasonKind.FROZEN: ("{it} is frozen", "{it} 已被冻结"),
    ReasonKind.HELD: ("{it} is held for an operator", "{it} 已暂缓运行，等待人工处理"),
    ReasonKind.OFFLINE: ("{it} cannot run, as its workflow is offline", "{it} 所属的工作流已下线"),
    ReasonKind.MISSING: ("{it} has never run, and the timer will not run it", "{it} 从未运行，也不会被定时调度"),
    ReasonKind.NOT_RUN: ("{it} was left unrun by a backfill", "{it} 在补数据中未被运行"),
    ReasonKind.INCOMPLETE: ("{it} has not run, though other tasks have", "{it} 未运行，该实例只运行了部分任务"),
    ReasonKind.EARLY: ("{it} was run before its slot was due", "{it} 在计划时间之前运行，结果不被下游采用"),
    ReasonKind.OTHER_PERIOD: (
        "{it} ran under another schedule, and covered another period",
        "{it} 是按之前的调度周期运行的，覆盖的数据区间不同",
    ),
    ReasonKind.NOTHING_SELECTED: (
        "an offset of {it} selects no upstream instance",
        "{it} 的依赖偏移没有选中任何上游实例",
    ),
    ReasonKind.CALENDAR: ("{it} is in a year that its calendar does not know", "{it} 所在的年份不在其日历中"),
    ReasonKind.DATASETS: ("{it} waits for datasets", "{it} 在等待数据集更新"),
    ReasonKind.STALE: (
        "{it} succeeded, and what it read or wrote has changed since",
        "{it} 已成功，但它读取或写入的数据此后有更新",
    ),
    ReasonKind.DISK_FULL: (
        "{it} waits: the server's disk is full, so no task starts",
        "{it} 在等待：服务器磁盘已满，任务无法启动",
    ),
    ReasonKind.NO_SERVER: ("{it} is due, and no server is running to fire it", "{it} 已到计划时间，但调度服务未运行"),
    ReasonKind.NOT_DUE: ("{it} is not due yet", "{it} 尚未到计划时间"),
    ReasonKind.AWAITING: ("{it} waits for something outside", "{it} 在等待外部条件"),
    ReasonKind.PLANNED: ("{it} waits for its turn in a backfill", "{it} 在补数据中排队"),
    ReasonKind.NO_WORKER: ("{it} waits for a worker or a limit", "{it} 在等待执行资源"),
    ReasonKind.RETRYING: ("{it} failed, and will be tried again", "{it} 失败，等待重试"),
    ReasonKind.RUNNING: ("{it} is still running", "{it} 仍在运行"),
}
UNFINISHED: Phrase = ("{it} has not finished", "{it} 尚未完成")

NAMES: dict[str, Phrase] = {
    "run": ("run", "手动运行"),
    "backfill": ("backfill", "补数据"),
    "catchup": ("catch-up", "历史补跑"),
    "repair": ("repair", "修复"),
    "rerun": ("rerun", "重跑"),
    "resume": ("resume", "续跑"),
    "mark-success": ("mark-success", "置为成功"),
    "pending": ("pending", "待运行"),
    "running": ("running", "运行中"),
    "success": ("succeeded", "成功"),
    "failed": ("failed", "失败"),
    "cancelled": ("cancelled", "已取消"),
    "not_triggered": ("not triggered", "未触发"),
    "not_run": ("not run", "未运行"),
}
"""Of operations, and of what became of their instances."""

TASK: Phrase = ('task "{task}" of {it}', "{it} 的任务“{task}”")
MORE: Phrase = ("{it} and {count:,} more", "{it} 及另外 {count:,} 个")
UNKNOWN_YEAR: Phrase = (
    "The calendar does not know the working days of {year}. The first slot that is withheld is {first}.",
    "日历中没有 {year} 年的工作日安排。第一个不会运行的计划时间是 {first}。",
)
NEW_CALENDAR: Phrase = (
    "Run `pip install --upgrade holidays` and restart the server, or complete the year in `calendar` and apply it.",
    "请执行 `pip install --upgrade holidays` 并重启服务，或在 `calendar` 中补全该年份后发布。",
)

# What can be said where more is known than the kind.
FAILED_BY: Phrase = ("{it} failed ({cause})", "{it} 失败（{cause}）")
FAILURES: dict[Cause, str] = {
    Cause.ERROR: "运行出错",
    Cause.TIMEOUT: "运行超时",
    Cause.LOST: "结果丢失",
    Cause.KILLED: "被终止",
    Cause.PRECONDITION: "条件不符",
}
"""In English, each goes by its value."""
KILLED: Phrase = ("{it} was killed", "{it} 已被终止")
CANCELLED: dict[Halt | None, Phrase] = {
    Halt.MISSED: ("{it} was cancelled as a missed slot", "{it} 因错过计划时间而被取消"),
    Halt.WITHDRAWN: (
        "{it} was cancelled when its workflow went offline or changed its schedule",
        "{it} 因工作流下线或调度周期变更而被取消",
    ),
}
HELD: Phrase = (
    "{it} is held: too many slots were missed while it was frozen, or it may have run after the restored backup",
    "{it} 已暂缓运行：冻结期间错过的周期过多，或它可能在所恢复的备份之后已经运行过",
)
HOLDS: dict[HoldCause, Phrase] = {
    "missed": ("{it} missed too many slots for them to run unasked", "{it} 错过的周期过多，等待人工补数据"),
    "schedule": (
        "{it} has data that no run covers, because its schedule changed",
        "{it} 的调度周期已变更，部分数据没有实例覆盖，等待人工补数据",
    ),
    "restore": (
        "{it} has slots that may have run after the restored backup",
        "{it} 的部分周期可能在所恢复的备份之后已经运行过，等待人工处理",
    ),
}
OFFLINE: Phrase = ("{it} is offline", "{it} 已下线")
LEFT_UNRUN: Phrase = ("{it} was left unrun by {plan}", "{it} 在{plan}中未被运行")
INCOMPLETE: Phrase = ("{it} has not run, though other tasks of that instance have", CAUSES[ReasonKind.INCOMPLETE][1])
EARLY: Phrase = ("{it} was run before its slot was due, and counts only for that request", CAUSES[ReasonKind.EARLY][1])
WITHHELD: Phrase = ("{it} is held: {why}", "{it} 不会运行：日历中没有 {year} 年的工作日安排")
UNSCHEDULED: Phrase = ("{it} is held: its schedule does not have it", "{it} 不会运行：调度周期中没有这个计划时间")
TOO_DEEP: Phrase = ("the search ended at {it}, after {count:,} instances", "已追查 {count:,} 个实例，止于 {it}")
NOT_DUE: Phrase = ("{it} is not due until {time}; the timer will run it", "{it} 尚未到计划时间，将于 {time} 定时运行")
AWAITING: Phrase = ("{it} is waiting: {why}", "{it} 在等待外部条件：{why}")
DATASETS: Phrase = (
    "{it} runs when {names} has been written for that date, and has passed its checks",
    "{it} 将在数据集 {names} 写入该日期的数据并通过校验后运行",
)
AND: Phrase = (" and ", " 和 ")
OR: Phrase = (" or ", " 或 ")
UNCLAIMED: Phrase = (
    '{it} was offered to the queue "{queue}", and no worker has taken it yet',
    "{it} 已派发到队列“{queue}”，尚未被执行节点领取",
)
RUNNING: Phrase = ("{it} is running", "{it} 正在运行")
PLAN: Phrase = ("{kind} {it}", "{named}“{it}”")
PAUSED: Phrase = ("{it} is in {plan}, which is paused", "{it} 所在的{plan}已暂停")
STARTS_AT: Phrase = ("{it} is in {plan}, which starts at {time}", "{it} 所在的{plan}将于 {time} 开始")
PLANNED: Phrase = ("{it} is in {plan}, and its turn has not come", "{it} 在{plan}中排队，尚未轮到")
IN_LINE: Phrase = ("{it} is ready, and in line to start", "{it} 已就绪，正在排队")
UNSERVED: Phrase = ('{it} waits: no worker is serving the queue "{queue}"', "{it} 在等待：队列“{queue}”没有执行节点")
DIVERTED: Phrase = (
    "{it}, which gets the tasks that name no queue while `dawnline servers` lists several servers",
    "{it}。多台服务器共用数据库时，未指定队列的任务都进入该队列",
)
QUEUE_TAKEN: Phrase = ('every worker of the queue "{queue}" is taken', "队列“{queue}”的执行节点已全部占用")
BEHIND: Phrase = ("{it} waits: {limit}, by {names}", "{it} 在等待：{limit}。占用者：{names}")
OTHERS: Phrase = ("{count:,} more", "另外 {count:,} 个")
FULL: dict[LimitKind, Phrase] = {
    kind: (LIMITS[kind], chinese)
    for kind, chinese in {
        LimitKind.MAX_PARALLEL: "工作流的并行实例数（max_parallel）已达上限",
        LimitKind.PARALLEL: "补数据的并行数已达上限",
        LimitKind.TASK_LIMIT: "实例的并行任务数（task_limit）已达上限",
        LimitKind.SPACE_TASKS: "作业空间的并行任务数已达上限",
        LimitKind.SPACE_INSTANCES: "作业空间的并行实例数已达上限",
        LimitKind.CONNECTION: "数据连接的并发数已达上限",
        LimitKind.WAREHOUSE_FILE: "另一个任务正在使用内置数仓的文件",
        LimitKind.WORKERS: "服务器的并行任务数（DAWNLINE_WORKERS）已达上限",
    }.items()
}

HIDDEN_WORKFLOW: Phrase = (
    "{it} waits for a workflow that you may not see; an administrator can tell more",
    "{it} 在等待一个你无权查看的工作流，详情请询问管理员",
)
HIDDEN_OPERATION: Phrase = (
    "{it} waits in a {kind} that you may not see; an administrator can tell more",
    "{it} 在一次你无权查看的{named}中等待，详情请询问管理员",
)
HIDDEN_HOLDERS: Phrase = (
    "{it} waits: {limit}, in part by work that you may not see; an administrator can tell more",
    "{it} 在等待：{limit}，部分占用者你无权查看，详情请询问管理员",
)
HIDDEN_WORK: Phrase = ("it waits for work that you may not see", "它在等待你无权查看的任务")


def pick(language: Language, phrase: Phrase) -> str:
    return phrase[language == "zh"]


def say(language: Language, phrase: Phrase, it: str = "", **values: object) -> str:
    return pick(language, phrase).format(it=it, **values)


def name_instance(language: Language, version: Version, slot: Slot) -> str:
    if language == "en":
        return describe_instance(version, slot)
    when = slot.bizdate if version.timetable.grain is Grain.DAY else f"{slot.at:%Y-%m-%d %H:%M:%S}".removesuffix(":00")
    return f"{version.name.name} {when}"
