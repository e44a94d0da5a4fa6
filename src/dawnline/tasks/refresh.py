"""`refresh`: loads a dataset as its file says. The file's `refresh` key is copied into the task as a sync."""

from pydantic.json_schema import SkipJsonSchema

from dawnline.messages import Message
from dawnline.model.definitions.task import ScriptFile
from dawnline.model.fields import Name
from dawnline.model.yaml_nodes import YamlNode
from dawnline.tasks.base import ExcelForm, TaskDisplay
from dawnline.tasks.common.datasets import DatasetFinder
from dawnline.tasks.sync import Sync, SyncSettings, Transfer, expand_ends, update_keys


class RefreshSettings(SyncSettings):
    refresh: Name
    """The dataset to load. Its file must have the key `refresh`."""
    sync: SkipJsonSchema[Transfer]


class Refresh(Sync):
    name = "refresh"
    settings = RefreshSettings
    display = TaskDisplay(label={"en": "Refresh", "zh": "数据集更新"}, icon="reload", language="sql")
    excel = ExcelForm()
    refers_to = "dataset"
    needs_connection = False
    privileges = Sync.privileges

    def expand(self, task: YamlNode, finder: DatasetFinder) -> dict[str, YamlNode] | None:
        named = task.child(self.name)
        if (dataset := finder.dataset(str(named.value), named)) is None:
            return None
        if dataset.form.refresh is None:
            finder.report(named, Message("datasets.cannot_refresh", name=dataset.name, path=dataset.node.source.path))
            return None
        refresh, source = dataset.node.child("refresh"), dataset.form.refresh.source
        origin = refresh.child("from")
        if not (source.file or source.dataset or source.connection):
            origin = origin.holding(origin.entries | {"connection": dataset.end["connection"]})
        if isinstance(source.query, ScriptFile) and not finder.script(source.query.file, origin.child("query")):
            return None
        update = update_keys(dataset, refresh, refresh.given, finder)
        entries = update and expand_ends(refresh.holding(update | {"from": origin}), finder)
        if entries and dataset.form.refresh.retry and task.child("retry").value is None:
            entries["retry"] = refresh.child("retry")
        return entries
