"""A script in a definition: inline text, or the path of a file in the project."""

from typing import Annotated

from pydantic import BeforeValidator

from dawnline.errors import InputError
from dawnline.model.fields import Model, ProjectPath, check_text

MAX_SCRIPT_BYTES = 4 * 2**20


class ScriptFile(Model):
    file: ProjectPath
    """A UTF-8 file, by its path from the folder of dawnline.yaml."""


def _script(value: object) -> object:
    # Choosing here, not in the union, gives one error for a mistake rather than one for each alternative.
    if isinstance(value, dict):
        return ScriptFile.model_validate(value)
    if not isinstance(value, str):
        raise InputError('a script is text or {file: path}; write several lines after "|", and quote a leading "["')
    if not value.strip():
        raise InputError('the script is empty; write one, or make the task "noop: true"')
    if len(value.encode()) > MAX_SCRIPT_BYTES:
        raise InputError(f"the script is over {MAX_SCRIPT_BYTES // 2**20} MiB; split it, or move its data to a file")
    return check_text(value)


Script = Annotated[str | ScriptFile, BeforeValidator(_script)]
