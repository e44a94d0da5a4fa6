"""A project's workflows as a workbook. It holds what their files say, and nothing of dawnline.yaml or of the server."""

import re
from collections.abc import Collection
from typing import NamedTuple

from dawnline.errors import InputError, NotFoundError
from dawnline.messages import Language
from dawnline.model.definitions.alerts import refuse_tokens
from dawnline.project.excel.sources import WorkflowSources, folder_of, select
from dawnline.project.excel.workflows_to_rows import encode, no_records
from dawnline.project.excel.writer import write_workbook
from dawnline.project.problems import ProjectError
from dawnline.project.yaml.documents import MAX_YAML_BYTES
from dawnline.project.yaml.patch import Plain, read_plain

_CREDENTIAL = re.compile(
    r"://[^\s:/@]{0,99}:[^\s$/@]{1,99}@|\b(bearer|basic) [\w.~+/=-]{16}"
    r"""|(password|passwd|secret|token|api[_-]?key)["']?(: +|=)["']?[^\s$"'{\[(]{4}""",
    re.IGNORECASE,
)
_EXAMPLE: Plain = {
    "schedule": "0 0 2 * * ?",
    "start": "2026-01-01",
    "deadline": "07:00",
    "params": {"region": "east"},
    "tasks": {
        "extract": {"shell": 'export rows=42\necho "$region $bizdate"\n', "outputs": "rows", "group": "load"},
        "build": {"sql": "SELECT '${region}', ${rows}", "after": "extract", "retry": "3", "group": "load"},
        "report": {"python": 'print("done")', "after": {"build": "finished"}, "timeout": "10m"},
    },
}


class Export(NamedTuple):
    workbook: bytes
    workflows: list[str]
    notes: list[str]


def export_workbook(
    sources: WorkflowSources, language: Language, names: Collection[str] = (), folder: str | None = None
) -> Export:
    records, notes = no_records(), []
    folders = {name: folder_of(paths[0]) for name, paths in sources.paths.items()}
    if not (chosen := select(folders, names, folder, "the project")):
        raise NotFoundError("the project has no workflows; start from the template")
    for name in chosen:
        path = str(sources.path_of(name))
        source = sources.loader.contents.source(path, MAX_YAML_BYTES)
        try:
            refuse_tokens(source.text)
            encode(name, folders[name], read_plain(source), records)
        except ProjectError:
            raise
        except InputError as error:
            raise InputError(f"{path} cannot be exported until it is mended: {error}") from None
        if found := _CREDENTIAL.search(source.text):
            line = source.text.count("\n", 0, found.start()) + 1
            notes.append(f"{path}:{line} looks like a password, and is in the workbook too; make it a secret")
    return Export(write_workbook(records, language), chosen, notes)


def template(language: Language) -> bytes:
    records = no_records()
    encode("example", "", _EXAMPLE, records)
    return write_workbook(records, language)
