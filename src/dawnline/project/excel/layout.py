"""The six sheets, their columns, and the words that their cells may hold, in Chinese and in English."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

from dawnline.project.load.file_models import written_types
from dawnline.tasks.noop import Noop


def folded(text: str) -> str:
    """Normalizes a name for comparison: removes spaces, letter case and the marks of a required column."""
    return re.sub(r"[\s_*:\u200b\ufeff]|(?<=\w)-", "", unicodedata.normalize("NFKC", text).casefold())


class Choices:
    """The choices of a column. Each has its standard spelling, and other spellings separated by commas."""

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
_VALUE_SOURCES = "constant,macro,custom,常量,时间宏,自定义"
SOURCES = Choices({"value": _VALUE_SOURCES, "query": "sql,sql返回值", "result": "执行结果", "duration": "执行时间"})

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
} | _WORKFLOW_KINDS


@dataclass(frozen=True)
class SheetColumn:
    key: str
    zh: str
    en: str
    others: str = ""
    """Other accepted headers, separated by commas."""
    width: int = 16
    """Zero for a column that is imported but never exported."""
    words: Choices | None = None
    is_required: bool = False
    hint: str = ""
    """Names the message `excel.hint_…` that is shown as a comment on the header."""


@dataclass(frozen=True, eq=False)
class Sheet:
    zh: str
    en: str
    others: str
    columns: tuple[SheetColumn, ...]

    @cached_property
    def by_key(self) -> dict[str, SheetColumn]:
        return {column.key: column for column in self.columns}

    @cached_property
    def by_header(self) -> dict[str, SheetColumn]:
        return {name: column for column in self.columns for name in folded_names(column)}


def folded_names(part: Sheet | SheetColumn) -> list[str]:
    return [folded(name) for name in (part.zh, part.en, *part.others.split(",")) if name]


_OF_WORKFLOW = "作业名,作业,工作流,工作流名称,workflow name,job,job name"
_OF_TASK = "任务名,任务,task name"
_OF_DESCRIPTION = "备注,说明,作业描述,任务描述,comment,remark,remarks"
_OF_SETTING = "配置名称,配置名,配置项,参数名,参数名称,键,关键字,key,parameter,config name,setting"
_OF_SETTING_KIND = "类型,配置类型,config type,setting type"
_OF_GROUP = "任务组,任务组名,名称,组名,name,group,group name,task group name"
_OF_IS_FILE = "是否在hdfs,in hdfs,on hdfs,is in hdfs,is hdfs"
_OF_UPSTREAM = "上游任务,upstream,upstream task,after,dependency,depends on task"
_OF_WORKFLOW_SETTINGS = (
    "工作流配置,workflow config,workflow configs,workflow configuration,"
    "job settings,job config,job configs,job configuration"
)
_OF_TASK_SETTINGS = "task config,task configs,task configuration"

_required = partial(SheetColumn, is_required=True)
_WORKFLOW = _required("workflow", "作业名称", "Workflow", f"{_OF_WORKFLOW},所属作业", 24)
_TASK = _required("task", "任务名称", "Task", _OF_TASK, 20)
_DESCRIPTION = SheetColumn("description", "描述", "Description", _OF_DESCRIPTION, 36)

_WORKFLOW_COLUMNS = (
    _required("workflow", "作业名称", "Workflow", f"{_OF_WORKFLOW},名称,name", 24),
    SheetColumn("folder", "文件夹", "Folder", "目录"),
    SheetColumn("kind", "调度类型", "Schedule type", "类型,type,scheduling type", words=SCHEDULE_TYPES, hint="timer"),
    SheetColumn("schedule", "cron表达式", "Cron expression", "cron,schedule,调度", 20, hint="cron"),
    SheetColumn("interval", "调度间隔", "Interval", "间隔,schedule interval", 10),
    SheetColumn("unit", "间隔单位", "Interval unit", "单位,unit", 13, UNITS),
    SheetColumn("start", "开始时间", "Start time", "开始日期,start,start date", 18, hint="start"),
    SheetColumn("end", "结束时间", "End time", "结束日期,end,end date", 18),
    SheetColumn("task_limit", "并行度", "Parallelism", "task limit,任务并行度,任务并发数", 12, hint="task_limit"),
    SheetColumn("priority", "优先级", "Priority", "", 10),
    SheetColumn("owner", "负责人", "Owner", "创建人"),
    _DESCRIPTION,
    SheetColumn("state", "状态", "Status", "state", 0, STATES),
    SheetColumn("hidden", "是否隐藏", "Hidden", "is hidden", 0),
)
_SETTING_COLUMNS = (
    SheetColumn("name", "名称", "Name", _OF_SETTING, 26),
    SheetColumn("value", "值", "Value", "配置值,参数值,config value", 48),
    SheetColumn("source", "来源", "Source", words=SOURCES, hint="source"),
    SheetColumn("required", "是否需要", "Required", "是否必需,是否必填,is required", 0, SWITCH),
)
_WORKFLOW_SETTING_COLUMNS = (
    _WORKFLOW,
    _required("kind", "类型", "Type", _OF_SETTING_KIND, 10, Choices(_WORKFLOW_KINDS), hint="workflow_setting"),
    *_SETTING_COLUMNS,
)
_GROUP_COLUMNS = (
    _WORKFLOW,
    SheetColumn("group", "任务组名称", "Task group", _OF_GROUP, 24),
    SheetColumn("kind", "类型", "Type", "任务组类型,group type"),
)
_TASK_COLUMNS = (
    _WORKFLOW,
    _required("task", "任务名称", "Task", f"{_OF_TASK},名称,name", 20),
    _required("kind", "任务类型", "Task type", "类型,type", 12, TASK_TYPES),
    SheetColumn("command", "命令", "Command", "脚本,script", 60, hint="command"),
    SheetColumn("is_file", "是否文件", "Is file", _OF_IS_FILE, 10, SWITCH, hint="is_file"),
    SheetColumn("group", "任务组", "Task group", "所属任务组,任务组名称,group"),
    SheetColumn("position", "位置", "Position", "", 12),
    _DESCRIPTION,
    SheetColumn("method", "请求方式", "Request method", "method", 0),
    SheetColumn("workspace", "工作空间", "Workspace", "", 0),
    SheetColumn("hdfs_workspace", "HDFS工作空间", "HDFS workspace", "", 0),
    SheetColumn("token", "token", "Token", "", 0),
)
_DEPENDENCY_COLUMNS = (
    _WORKFLOW,
    _TASK,
    _required("upstream", "依赖任务", "Depends on", _OF_UPSTREAM, 20),
    SheetColumn("kind", "依赖类型", "Dependency type", "类型,type,edge", 18, EDGES, hint="edge"),
)
_TASK_SETTING_COLUMNS = (
    _WORKFLOW,
    _TASK,
    _required("kind", "配置类型", "Type", _OF_SETTING_KIND, 10, Choices(_TASK_KINDS), hint="task_setting"),
    *_SETTING_COLUMNS,
)

WORKFLOWS = Sheet("作业", "Workflows", "工作流,workflow,job,jobs", _WORKFLOW_COLUMNS)
WORKFLOW_SETTINGS = Sheet("作业配置", "Workflow settings", _OF_WORKFLOW_SETTINGS, _WORKFLOW_SETTING_COLUMNS)
GROUPS = Sheet("任务组", "Task groups", "task group,groups", _GROUP_COLUMNS)
TASKS = Sheet("任务", "Tasks", "task", _TASK_COLUMNS)
DEPENDENCIES = Sheet("任务依赖", "Task dependencies", "依赖,task dependency,dependencies", _DEPENDENCY_COLUMNS)
TASK_SETTINGS = Sheet("任务配置", "Task settings", _OF_TASK_SETTINGS, _TASK_SETTING_COLUMNS)
SHEETS = (WORKFLOWS, WORKFLOW_SETTINGS, GROUPS, TASKS, DEPENDENCIES, TASK_SETTINGS)

Record = dict[str, str]
"""The texts of a row, by the keys of their columns."""
Records = dict[Sheet, list[Record]]

TYPE_OF_WORD = _TYPES | dict.fromkeys(("merge", "trigger"), written_types()[Noop.name])
EDGE_OF_WORD = {"strong": "success", "weak": "finished"}
TIME_UNITS = ("month", "day", "weekday", "hour", "minute")
