"""Which datasets a workflow's tasks update, and which start it."""

from collections.abc import Collection

from dawnline.messages import Message
from dawnline.model.definitions.task import Task
from dawnline.model.definitions.workflow import OnDatasets, Workflow
from dawnline.project.load.datasets import DatasetLookup
from dawnline.project.load.task_lineage import Trace
from dawnline.project.root import DATASETS_FOLDER
from dawnline.project.yaml.nodes import YamlNode


def with_datasets(
    workflow: Workflow, first: Collection[str], trace: Trace, node: YamlNode, lookup: DatasetLookup
) -> Workflow:
    """`first` are the tasks that were written without `after`, and `node` is the place of `on_datasets`."""
    tasks = workflow.tasks | {name: _updating(workflow.tasks[name], trace, name, lookup) for name in trace}
    starts = workflow.on_datasets
    if starts and starts.datasets:
        names = starts.datasets
        for index, name in enumerate(names):
            place = node.entries.get("datasets", node).find((index,))[0]
            if not lookup.exists(DATASETS_FOLDER, name, place):
                lookup.validator.invalid_keys.add(("on_datasets",))
        starts = OnDatasets(datasets=tuple(dict.fromkeys(names)), when=starts.when)
    elif starts:
        # A dataset that the workflow writes would start the workflow again and again.
        own = {name for task in tasks.values() for name in task.updates}
        read = (lookup.dataset_of(table) for name in first for each in trace.get(name, ()) for table in each.reads)
        names = tuple(name for name in dict.fromkeys(read) if name and name not in own)
        if not names and not lookup.validator.invalid_keys.affects("tasks"):
            lookup.validator.report(node, Message("datasets.nothing_to_wait_for"))
        starts = OnDatasets(datasets=names, when=starts.when) if names else None
    return workflow.model_copy(update={"tasks": tasks, "on_datasets": starts})


def _updating(task: Task, trace: Trace, name: str, lookup: DatasetLookup) -> Task:
    """Adds the datasets that the task fills. Only deleting rows is not an update."""
    filled = (lookup.dataset_of(write.table) for effect in trace[name] for write in effect.writes if write.fills)
    updates = tuple(dict.fromkeys([*task.updates, *filter(None, filled)]))
    return task if updates == task.updates else task.model_copy(update={"updates": updates})
