"""What a space's dawnline.yaml, datasets and transforms say. A change is published at once, and has to be pulled."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.common.responses import NamedPage
from dawnline.actions.editor import datasets
from dawnline.actions.settings import edits, space_file
from dawnline.actions.settings.save import SettingResult, change_setting
from dawnline.server.api.context import Running

router = APIRouter(tags=["settings"])


@router.get("/settings")
def read_settings(app: Running, query: Annotated[SpaceFilter, Query()]) -> space_file.SpaceSettings:
    return space_file.read_settings(app, query)


@router.post("/settings/connection")
def change_connection(app: Running, edit: edits.ConnectionEdit) -> SettingResult:
    """Add, change or remove one."""
    return change_setting(app, edit)


@router.post("/settings/parameter")
def change_parameter(app: Running, edit: edits.ParameterEdit) -> SettingResult:
    """Add, change or remove one. Online workflows get a version with it, unless their drafts have been edited."""
    return change_setting(app, edit)


@router.post("/settings/alert")
def change_alert(app: Running, edit: edits.AlertEdit) -> SettingResult:
    """Add, change or remove a rule."""
    return change_setting(app, edit)


@router.post("/settings/timezone")
def change_timezone(app: Running, edit: edits.ZoneEdit) -> SettingResult:
    return change_setting(app, edit)


@router.get("/datasets")
def list_datasets(app: Running, query: Annotated[datasets.LibraryQuery, Query()]) -> NamedPage[datasets.DatasetView]:
    return datasets.list_datasets(app, query)


@router.get("/transforms")
def list_transforms(
    app: Running, query: Annotated[datasets.LibraryQuery, Query()]
) -> NamedPage[datasets.TransformView]:
    return datasets.list_transforms(app, query)
