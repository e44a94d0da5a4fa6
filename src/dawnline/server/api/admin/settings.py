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
def read_settings(runtime: Running, query: Annotated[SpaceFilter, Query()]) -> space_file.SpaceSettings:
    return space_file.read_settings(runtime, query)


@router.post("/settings/connection")
def change_connection(runtime: Running, edit: edits.ConnectionEdit) -> SettingResult:
    """Add, change or remove one."""
    return change_setting(runtime, edit)


@router.post("/settings/parameter")
def change_parameter(runtime: Running, edit: edits.ParameterEdit) -> SettingResult:
    """Add, change or remove one. Online workflows get a version with it, unless their drafts have been edited."""
    return change_setting(runtime, edit)


@router.post("/settings/alert")
def change_alert(runtime: Running, edit: edits.AlertEdit) -> SettingResult:
    """Add, change or remove a rule."""
    return change_setting(runtime, edit)


@router.post("/settings/timezone")
def change_timezone(runtime: Running, edit: edits.ZoneEdit) -> SettingResult:
    return change_setting(runtime, edit)


@router.get("/datasets")
def list_datasets(
    runtime: Running, query: Annotated[datasets.LibraryQuery, Query()]
) -> NamedPage[datasets.DatasetView]:
    return datasets.list_datasets(runtime, query)


@router.get("/transforms")
def list_transforms(
    runtime: Running, query: Annotated[datasets.LibraryQuery, Query()]
) -> NamedPage[datasets.TransformView]:
    return datasets.list_transforms(runtime, query)
