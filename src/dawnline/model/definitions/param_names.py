"""The names of parameters and outputs, which become environment variables, and the keys of values given for a run."""

from collections.abc import Iterable
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.macros.builtin_names import DECLARABLE_NAMES, SYSTEM_NAMES
from dawnline.model.fields import quote

# Setting one of these changes how a process starts, or bash overwrites it before a script can read it.
_PROCESS_NAMES = frozenset(
    {
        *("HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "LD_PRELOAD", "PATH", "TMPDIR"),
        *("GCONV_PATH", "GLIBC_TUNABLES", "LD_AUDIT", "LOCPATH", "PS4", "PYTHONUSERBASE", "PYTHONWARNINGS"),
        *("PYTHONHOME", "PYTHONIOENCODING", "PYTHONPATH", "PYTHONUNBUFFERED"),
        *("_", "BASH", "BASHOPTS", "BASHPID", "BASH_ENV", "CDPATH", "EUID", "GROUPS", "IFS", "LINENO", "OLDPWD"),
        *("OPTIND", "PPID", "PWD", "RANDOM", "SECONDS", "SHELLOPTS", "SHLVL", "UID"),
    }
)
_MAX_LENGTH = 128


def _check_variable(name: str) -> str:
    if not name.isidentifier() or len(name) > _MAX_LENGTH:
        raise InputError(Message("definitions.not_a_variable", name=quote(name), limit=_MAX_LENGTH))
    if name.startswith("DAWNLINE_"):
        raise InputError(Message("definitions.reserved_prefix", name=name))
    return name


def _check_parameter(name: str) -> str:
    if name in SYSTEM_NAMES and name not in DECLARABLE_NAMES:
        raise InputError(Message("definitions.system_name", name=name))
    if name in _PROCESS_NAMES:
        raise InputError(Message("definitions.process_variable", name=name))
    return _check_variable(name)


VariableName = Annotated[str, AfterValidator(_check_variable)]
ParamName = Annotated[str, AfterValidator(_check_parameter)]


class ParamKey(NamedTuple):
    """Written `[[WORKFLOW:]TASK:]name`. The task `*` means any task."""

    key: str
    workflow: str | None
    task: str | None
    name: str

    def reaches(self, workflow_name: str) -> bool:
        return self.workflow in (None, workflow_name, workflow_name.rpartition("/")[2])


def parse_address(key: str) -> ParamKey:
    *scope, name = (part.strip() for part in key.split(":"))
    if len(scope) > 2 or not all((*scope, name)):
        raise InputError(Message("definitions.not_a_param_key", key=quote(key)))
    workflow, task = (None, None, *scope)[-2:]
    return ParamKey(key, workflow, None if task == "*" else task, name)


def most_specific_last(keys: Iterable[str]) -> list[ParamKey]:
    addresses = map(parse_address, keys)
    return sorted(addresses, key=lambda each: (each.task is not None, each.key.count(":"), each.key.count("/")))
