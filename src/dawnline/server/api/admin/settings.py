"""A space's settings, datasets and transforms. A change is published at once, and projects must then pull it."""

from dawnline.actions.editor import datasets
from dawnline.actions.settings import edits, space_file
from dawnline.actions.settings.save import SettingResult, change_setting
from dawnline.server.api.context import CurrentApp
from dawnline.server.api.routing import ActionRouter

router = ActionRouter(tags=["settings"])
router.add_get("/settings", space_file.read_settings, "Get the settings in a space's dawnline.yaml.")
router.add_get("/datasets", datasets.list_datasets, "List a space's datasets.")
router.add_get("/transforms", datasets.list_transforms, "List a space's transforms.")


@router.post("/settings/connection")
def change_connection(app: CurrentApp, edit: edits.ConnectionEdit) -> SettingResult:
    """Add, change or remove a connection."""
    return change_setting(app, edit)


@router.post("/settings/parameter")
def change_parameter(app: CurrentApp, edit: edits.ParameterEdit) -> SettingResult:
    """Add, change or remove a parameter. Online workflows get a new version, unless their drafts were edited."""
    return change_setting(app, edit)


@router.post("/settings/alert")
def change_alert(app: CurrentApp, edit: edits.AlertEdit) -> SettingResult:
    """Add, change or remove an alert rule."""
    return change_setting(app, edit)


@router.post("/settings/timezone")
def change_timezone(app: CurrentApp, edit: edits.ZoneEdit) -> SettingResult:
    """Change a space's time zone."""
    return change_setting(app, edit)
