"""The layout of a project's folder, and the search for the project that a command runs in."""

from pathlib import Path, PurePosixPath

from dawnline.errors import InputError
from dawnline.messages import Message

SPACE_FILE = "dawnline.yaml"
WORKFLOWS_FOLDER = "workflows"
DATASETS_FOLDER = "datasets"
TRANSFORMS_FOLDER = "transforms"
STREAMS_FOLDER = "streams"
DEFINITION_FOLDERS = (WORKFLOWS_FOLDER, DATASETS_FOLDER, TRANSFORMS_FOLDER, STREAMS_FOLDER)
YAML_SUFFIXES = (".yaml", ".yml")

SPACE_FILE_MISSPELLINGS = ("dawnline.yml", "dawnline.YAML", "dawnline.YML", "Dawnline.yaml", "Dawnline.yml")


def name_in(folder: str, path: str) -> str | None:
    """Returns the name that a file defines, if it is a YAML file under `folder`."""
    return PurePosixPath(path).stem if path.startswith(f"{folder}/") and path.lower().endswith(YAML_SUFFIXES) else None


def kind_of(path: str) -> str:
    """Returns the top folder of a workflow, dataset, transform or stream, and an empty string for other files."""
    return next((folder for folder in DEFINITION_FOLDERS if name_in(folder, path)), "")


def find_root(start: Path) -> Path:
    """Finds the nearest folder, at or above `start`, that holds dawnline.yaml."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if (folder / SPACE_FILE).exists():
            return folder
        # Searching further up could find another project, and run that one.
        if name := misspelt_space_file(folder):
            raise InputError(Message("project.misspelt_root", path=folder / name, space_file=SPACE_FILE))
    raise InputError(Message("project.no_project", space_file=SPACE_FILE, start=start))


def misspelt_space_file(folder: Path) -> str | None:
    """Returns the name of a file in the folder that is a misspelling of dawnline.yaml."""
    proper = folder / SPACE_FILE
    for name in SPACE_FILE_MISSPELLINGS:
        # On a case-insensitive file system, the other spelling is the same file.
        if (folder / name).exists() and not (proper.exists() and proper.samefile(folder / name)):
            return name
    return None
