"""The six sheets, their columns, and the words that their cells may hold, in Chinese and in English."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from dawnline.messages import Language
from dawnline.project.load.file_models import written_types
from dawnline.tasks.noop import Noop


def folded(text: str) -> str:
    """What is left to compare of a name, however it was spaced, capitalised or marked as required."""
    return re.sub(r"[\s_*:\u200b\ufeff]|(?<=\w)-", "", unicodedata.normalize("NFKC", text).casefold())


class Choices:
    """The choices of a column: each as it is written, with its other spellings between commas."""

    def __init__(self, spellings: Mapping[str, str]) -> None:
        self.choices = list(spellings)
        self._meanings = {
            folded(each): word for word, others in spellings.items() for each in (word, *others.split(",")) if each
        }

    def meaning(self, text: str) -> str | None:
        return self._meanings.get(folded(text))


SWITCH = Choices({"true": "yes,y,on,1,是,真", "false": "no,n,off,0,否,假"})
SCHEDULE_TYPES = Choices({"scheduled": "调度,调度任务,定时", "ad-hoc": "manual,非调度,非调度任务,手动"})
UNITS = Choices(
    {"Hours": "hour,h,小时,时", "Minutes": "minute,min,m,分钟,分", "Seconds": "second,sec,s,秒", "Days": "day,d,天"}
)
STATES = Choices({"published": "已发布", "unpublished": "未发布"})
_TYPES = {kind.excel.word or name: kind for name, kind in written_types().items()}
TASK_TYPES = Choices(
    {word: kind.excel.other_words for word, kind in _TYPES.items()}
    | {"merge": "合并,合并任务", "trigger": "触发,触发任务"}
)
EDGES = Choices({"strong": "success,强,强依赖", "weak": "finished,弱,弱依赖", "failure": "失败", "trigger": "触发"})
SOURCES = Choices(
    {
        "value": "constant,macro,custom,常量,时间宏,自定义",
        "query": "sql,sql返回值",
        "result": "执行结果",
        "duration": "执行时间",
    }
)

INPUT, OUTPUT, ON_ERROR, CONDITION, OTHERWISE, SETTING, YAML = "1", "0", "-1", "10", "20", "setting", "yaml"
_WORKFLOW_KINDS = {
    INPUT: "input,输入,输入配置",
    ON_ERROR: "error handling,处理,错误处理,失败重试",
    SETTING: "设置",
    YAML: "",
}
_TASK_KINDS = {
    OUTPUT: "out,output,输出,输出配置",
    CONDITION: "precondition,时间条件",
    OTHERWISE: "otherwise,不满足条件处理",
}


@dataclass(frozen=True)
class SheetColumn:
    key: str
    zh: str
    en: str
    others: str = ""
    """More headers that mean it, between commas."""
    width: int = 16
    """Zero for one that is read and never written."""
    words: Choices | None = None
    is_required: bool = False
    hint: tuple[str, str] | None = None
    """In Chinese and in English."""

    def header(self, language: Language) -> str:
        return self.zh if language == "zh" else self.en

    @property
    def headers(self) -> list[str]:
        return [self.zh, self.en, *filter(None, self.others.split(","))]


@dataclass(frozen=True, eq=False)
class Sheet:
    zh: str
    en: str
    others: str
    columns: tuple[SheetColumn, ...]

    def name(self, language: Language) -> str:
        return self.zh if language == "zh" else self.en

    @property
    def names(self) -> list[str]:
        return [self.zh, self.en, *self.others.split(",")]

    @cached_property
    def by_key(self) -> dict[str, SheetColumn]:
        return {column.key: column for column in self.columns}

    @cached_property
    def by_header(self) -> dict[str, SheetColumn]:
        return {folded(header): column for column in self.columns for header in column.headers}


_OF_WORKFLOW = "作业名,作业,工作流,工作流名称,workflow name,job,job name"
_OF_TASK = "任务名,任务,task name"
_WORKFLOW = SheetColumn("workflow", "作业名称", "Workflow", f"{_OF_WORKFLOW},所属作业", 24, is_required=True)
_TASK = SheetColumn("task", "任务名称", "Task", _OF_TASK, 20, is_required=True)
_DESCRIPTION = SheetColumn(
    "description", "描述", "Description", "备注,说明,作业描述,任务描述,comment,remark,remarks", 36
)
_SETTING_COLUMNS = (
    SheetColumn(
        "name", "名称", "Name", "配置名称,配置名,配置项,参数名,参数名称,键,关键字,key,parameter,config name,setting", 26
    ),
    SheetColumn("value", "值", "Value", "配置值,参数值,config value", 48),
    SheetColumn(
        "source",
        "来源",
        "Source",
        words=SOURCES,
        hint=(
            "通常留空。输入：query 表示值是一条 SQL。输出：result 是否成功，duration 用时。",
            "Usually empty. An input: query, if its value is SQL. An output: result or duration.",
        ),
    ),
    SheetColumn("required", "是否需要", "Required", "是否必需,是否必填,is required", 0, SWITCH),
)

WORKFLOWS = Sheet(
    "作业",
    "Workflows",
    "工作流,workflow,job,jobs",
    (
        SheetColumn("workflow", "作业名称", "Workflow", f"{_OF_WORKFLOW},名称,name", 24, is_required=True),
        SheetColumn("folder", "文件夹", "Folder", "目录"),
        SheetColumn(
            "kind",
            "调度类型",
            "Schedule type",
            "类型,type,scheduling type",
            words=SCHEDULE_TYPES,
            hint=(
                "scheduled 定时运行；ad-hoc 只在手动触发时运行。",
                "scheduled is run by the timer; ad-hoc only on request.",
            ),
        ),
        SheetColumn(
            "schedule",
            "cron表达式",
            "Cron expression",
            "cron,schedule,调度",
            20,
            hint=(
                "Unix 或 Quartz 的 cron，或 daily 02:00 这样的写法。",
                "Unix or Quartz cron, or words such as daily 02:00.",
            ),
        ),
        SheetColumn("interval", "调度间隔", "Interval", "间隔,schedule interval", 10),
        SheetColumn("unit", "间隔单位", "Interval unit", "单位,unit", 13, UNITS),
        SheetColumn(
            "start",
            "开始时间",
            "Start time",
            "开始日期,start,start date",
            18,
            hint=(
                "只写日期：第一个业务日期。带时刻，或按间隔调度：从这一刻起运行。",
                "A date is the first business date. With a time of day, or an interval, it is when runs begin.",
            ),
        ),
        SheetColumn("end", "结束时间", "End time", "结束日期,end,end date", 18),
        SheetColumn(
            "task_limit",
            "并行度",
            "Parallelism",
            "task limit,任务并行度,任务并发数",
            12,
            hint=("一个实例里同时运行的任务数。", "How many tasks of one instance run at once."),
        ),
        SheetColumn("priority", "优先级", "Priority", "", 10),
        SheetColumn("owner", "负责人", "Owner", "创建人"),
        _DESCRIPTION,
        SheetColumn("state", "状态", "Status", "state", 0, STATES),
        SheetColumn("hidden", "是否隐藏", "Hidden", "is hidden", 0),
    ),
)
WORKFLOW_SETTINGS = Sheet(
    "作业配置",
    "Workflow settings",
    "工作流配置,workflow config,workflow configs,workflow configuration,"
    "job settings,job config,job configs,job configuration",
    (
        _WORKFLOW,
        SheetColumn(
            "kind",
            "类型",
            "Type",
            "配置类型,config type,setting type",
            10,
            Choices(_WORKFLOW_KINDS),
            is_required=True,
            hint=(
                "1 参数；-1 失败重试；setting 作业文件里的任意键，如 deadline；yaml 同上，值是列表或映射。",
                "1 a parameter; -1 retries; setting any key of the file, such as deadline; yaml the same, for a list.",
            ),
        ),
        *_SETTING_COLUMNS,
    ),
)
GROUPS = Sheet(
    "任务组",
    "Task groups",
    "task group,groups",
    (
        _WORKFLOW,
        SheetColumn(
            "group", "任务组名称", "Task group", "任务组,任务组名,名称,组名,name,group,group name,task group name", 24
        ),
        SheetColumn("kind", "类型", "Type", "任务组类型,group type"),
    ),
)
TASKS = Sheet(
    "任务",
    "Tasks",
    "task",
    (
        _WORKFLOW,
        SheetColumn("task", "任务名称", "Task", f"{_OF_TASK},名称,name", 20, is_required=True),
        SheetColumn("kind", "任务类型", "Task type", "类型,type", 12, TASK_TYPES, is_required=True),
        SheetColumn(
            "command",
            "命令",
            "Command",
            "脚本,script",
            60,
            hint=(
                "脚本本身，或它在项目里的路径。job 写作业名，http 写网址。",
                "The script, or its path in the project. For job, a workflow's name; for http, a URL.",
            ),
        ),
        SheetColumn(
            "is_file",
            "是否文件",
            "Is file",
            "是否在hdfs,in hdfs,on hdfs,is in hdfs,is hdfs",
            10,
            SWITCH,
            hint=(
                "留空时，以 .sh、.py、.sql 结尾的路径当作文件。false 表示命令就是脚本本身。",
                "If empty, a path that ends in .sh, .py or .sql is a file. false takes the command as the script.",
            ),
        ),
        SheetColumn("group", "任务组", "Task group", "所属任务组,任务组名称,group"),
        SheetColumn("position", "位置", "Position", "", 12),
        _DESCRIPTION,
        SheetColumn("method", "请求方式", "Request method", "method", 0),
        SheetColumn("workspace", "工作空间", "Workspace", "", 0),
        SheetColumn("hdfs_workspace", "HDFS工作空间", "HDFS workspace", "", 0),
        SheetColumn("token", "token", "Token", "", 0),
    ),
)
DEPENDENCIES = Sheet(
    "任务依赖",
    "Task dependencies",
    "依赖,task dependency,dependencies",
    (
        _WORKFLOW,
        _TASK,
        SheetColumn(
            "upstream",
            "依赖任务",
            "Depends on",
            "上游任务,upstream,upstream task,after,dependency,depends on task",
            20,
            is_required=True,
        ),
        SheetColumn(
            "kind",
            "依赖类型",
            "Dependency type",
            "类型,type,edge",
            18,
            EDGES,
            hint=(
                "strong 上游成功后；weak 上游结束后；failure 上游失败后；trigger 上游成功即可，不等其他上游。",
                "strong: after its success; weak: its end; failure: its failure; trigger: its success is enough.",
            ),
        ),
    ),
)
TASK_SETTINGS = Sheet(
    "任务配置",
    "Task settings",
    "task config,task configs,task configuration",
    (
        _WORKFLOW,
        _TASK,
        SheetColumn(
            "kind",
            "配置类型",
            "Type",
            "类型,config type,setting type",
            10,
            Choices(_TASK_KINDS | _WORKFLOW_KINDS),
            is_required=True,
            hint=(
                "1 参数；0 输出；-1 失败重试；10 时间条件；20 条件不满足时 skip 或 fail；"
                "setting 任务的任意键，如 timeout；yaml 同上，值是列表或映射。",
                "1 a parameter; 0 an output; -1 retries; 10 a time precondition; 20 skip or fail if that is unmet; "
                "setting any key of a task, such as timeout; yaml the same, for a list.",
            ),
        ),
        *_SETTING_COLUMNS,
    ),
)
SHEETS = (WORKFLOWS, WORKFLOW_SETTINGS, GROUPS, TASKS, DEPENDENCIES, TASK_SETTINGS)

Record = dict[str, str]
"""The texts of a row, by the keys of their columns."""
Records = dict[Sheet, list[Record]]

TYPE_OF_WORD = _TYPES | dict.fromkeys(("merge", "trigger"), written_types()[Noop.name])
EDGE_OF_WORD = {"strong": "success", "weak": "finished"}
TIME_UNITS = ("month", "day", "weekday", "hour", "minute")
