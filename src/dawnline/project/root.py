"""Finding the project that a command is run in."""

from pathlib import Path, PurePosixPath

from dawnline.errors import InputError

SPACE_FILE = "dawnline.yaml"
WORKFLOWS_FOLDER = "workflows"
DATASETS_FOLDER = "datasets"
TRANSFORMS_FOLDER = "transforms"
STREAMS_FOLDER = "streams"
DEFINITION_FOLDERS = (WORKFLOWS_FOLDER, DATASETS_FOLDER, TRANSFORMS_FOLDER, STREAMS_FOLDER)
YAML_SUFFIXES = (".yaml", ".yml")

SPACE_FILE_MISSPELLINGS = ("dawnline.yml", "dawnline.YAML", "dawnline.YML", "Dawnline.yaml", "Dawnline.yml")


def name_in(folder: str, path: str) -> str | None:
    """The name of what a file defines, if it is one of those that are read from the folder."""
    return PurePosixPath(path).stem if path.startswith(f"{folder}/") and path.lower().endswith(YAML_SUFFIXES) else None


def kind_of(path: str) -> str:
    """The folder of a workflow, a dataset, a transform or a stream; and nothing for any other file."""
    return next((folder for folder in DEFINITION_FOLDERS if name_in(folder, path)), "")


def find_root(start: Path) -> Path:
    """The nearest folder, at or above `start`, that holds the space's file."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if (folder / SPACE_FILE).exists():
            return folder
        # Going on upwards could find another project, and run that.
        if name := misspelt_space_file(folder):
            raise InputError(f"{folder / name} is not read under that name; rename it to {SPACE_FILE}")
    raise InputError(f'there is no {SPACE_FILE} in {start} or above it; go to a project, or make one: "dawnline init"')


def misspelt_space_file(folder: Path) -> str | None:
    """The name of a file that was surely meant to be the space's, if the folder has one."""
    proper = folder / SPACE_FILE
    for name in SPACE_FILE_MISSPELLINGS:
        # Where names ignore letter case, another spelling finds the proper file.
        if (folder / name).exists() and not (proper.exists() and proper.samefile(folder / name)):
            return name
    return None
