"""The phrases that only alerts use, in English and in Chinese."""

from dawnline.core.explain.phrases import Phrase

HEADLINES: dict[str, Phrase] = {
    "failed": ("{it} failed", "{it} 运行失败"),
    "timeout": ("{it} timed out", "{it} 运行超时"),
    "suspended": ("{it} is suspended", "{it} 已挂起"),
    "not_triggered": ("{it} was not triggered", "{it} 未触发"),
    "late": ("{it} is expected to miss its deadline", "{it} 预计无法在截止时间前完成"),
    "deadline": ("{it} missed its deadline", "{it} 未在截止时间前完成"),
    "stale": ("stale instances: {count:,}", "{count:,} 个实例的数据已过期"),
    "held": ("missed slots of {it} wait for an operator", "{it} 错过的周期等待人工处理"),
    "calendar": ("{it} will not fire in {year}", "{it} 在 {year} 年不会被调度"),
    "recovered": ("recovered: {it}", "已恢复：{it}"),
    "operation": ("{it} has failures", "{it} 有实例失败"),
    "test": ("test of an alert rule", "告警规则测试"),
}

STREAMS: dict[str, Phrase] = {
    "stream_failed": ("the stream {it} failed", "实时作业 {it} 运行失败"),
    "stream_rejected": ("the stream {it} did not start", "实时作业 {it} 启动失败"),
    "stream_failing": ("the stream {it} keeps restarting", "实时作业 {it} 反复重启"),
    "stream_lost": ("the stream {it} is gone from its cluster", "实时作业 {it} 已从集群中消失"),
    "stream_cancelled": ("the stream {it} was cancelled in Flink", "实时作业 {it} 在 Flink 中被取消"),
    "stream_unreachable": ("the cluster of the stream {it} does not answer", "实时作业 {it} 所在的集群无响应"),
    "recovered": ("recovered: the stream {it}", "已恢复：实时作业 {it}"),
}

KINDS: dict[str, Phrase] = {
    "failed": ("failed", "失败"),
    "timeout": ("timed out", "超时"),
    "suspended": ("suspended", "挂起"),
    "not_triggered": ("not triggered", "未触发"),
    "unreachable": ("cluster silent", "集群无响应"),
    "held": ("held", "等待人工处理"),
    "calendar": ("calendar ends", "日历即将到期"),
    "late": ("late", "预计延迟"),
    "deadline": ("deadline missed", "错过截止时间"),
    "stale": ("stale", "数据过期"),
    "recovered": ("recovered", "已恢复"),
}

BURST: Phrase = ("{count:,} alerts: {it}", "{count:,} 条告警：{it}")
SHARED_ERROR: Phrase = ("Error in {count:,}: {it}", "其中 {count:,} 条的错误：{it}")
LOG_OF: Phrase = ("The log's last lines, for: {it}", "日志末尾（{it}）：")
OTHER_SPACE: Phrase = ("An operator of the space {it} has to fix it.", "需由作业空间 {it} 的运维人员处理。")
CAUSE: Phrase = ("Cause: {it}", "原因：{it}")
CALLED: Phrase = ("In the sub-workflow: {it}", "子工作流中：{it}")
ERROR: Phrase = ("Error: {it}", "错误：{it}")
ALIKE: Phrase = ("Likewise: {it}", "同样的还有：{it}")
AFFECTED: Phrase = ("Also affected: {it}", "同时受影响：{it}")
HOLDS_UP: Phrase = ("Holds up: {it}", "受阻的下游：{it}")
HOLDS_UP_ELSEWHERE: Phrase = ("Instances held up in other spaces: {count:,}", "其他作业空间中受阻的实例：{count:,} 个")
HOLDS_UP_FURTHER: Phrase = ("There are more, which were not counted.", "还有更多下游，未全部统计。")
OWNER: Phrase = ("Owner: {it}", "负责人：{it}")
DEADLINE: Phrase = ("Deadline: {it}", "截止时间：{it}")
EXPECTED: Phrase = ("Expected to end: {it}", "预计完成：{it}")
STUCK: Phrase = ("It will not end without an operator.", "不经人工处理将无法完成。")
PATH: Phrase = ("Critical path: {it}", "关键路径：{it}")
LOG: Phrase = ("The log's last lines:", "日志末尾：")
FIX: Phrase = ("To mend it: {it}", "处理命令：{it}")
LOOK: Phrase = ("To see more: {it}", "查看详情：{it}")
NAMED: Phrase = ("Name: {it}", "名称：{it}")
COUNTS: Phrase = ("Instances: {it}", "实例：{it}")
COUNTS_SO_FAR: Phrase = ("It has not ended. Instances so far: {it}", "尚未结束。目前的实例：{it}")
FAILURES: Phrase = ("Failed: {it}", "失败的实例：{it}")
STALE: Phrase = ("Stale: {it}", "已过期：{it}")
CHANGED: Phrase = ("Cause: {it} ran again after its result had been read", "原因：{it} 在结果被读取之后重新运行")
RANGE: Phrase = ("{it}: from {first} to {last}", "{it}：{first} 至 {last}")
WORKFLOWS: Phrase = ("Workflows: {it}", "工作流：{it}")
SUCCEEDED: Phrase = ("{it} has succeeded.", "{it} 已成功。")
RELEASED: Phrase = ("{it} can run again.", "{it} 已可以继续运行。")
EARLIER: Phrase = ("The alert was: {it}", "此前的告警：{it}")
TEST: Phrase = ("{it} asked for this message. Nothing is wrong.", "此消息由 {it} 发起，无需处理。")
