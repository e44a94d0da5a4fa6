"""`refresh`: loads a dataset as the dataset's file says. The loader copies that into the task, as a sync."""

from pydantic.json_schema import SkipJsonSchema

from dawnline.model.fields import Name
from dawnline.tasks.base import ExcelForm, TaskDisplay
from dawnline.tasks.sync import Sync, SyncSettings, Transfer


class RefreshSettings(SyncSettings):
    refresh: Name
    """A dataset whose file has `refresh`."""
    sync: SkipJsonSchema[Transfer]


class Refresh(Sync):
    name = "refresh"
    settings = RefreshSettings
    display = TaskDisplay(label={"en": "Refresh", "zh": "数据集更新"}, icon="reload", language="sql")
    excel = ExcelForm()
    refers_to = "dataset"
    needs_connection = False
    privileges = Sync.privileges
