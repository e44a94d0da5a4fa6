"""Compiles a version of a stream to the statements or arguments, and the settings, that Flink is given."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from typing import NamedTuple

from dawnline.connectors.flink import jars
from dawnline.connectors.flink.definition import HIDDEN, OLD_KEYS, Stream, StreamDefinition
from dawnline.connectors.flink.scripts import FlinkStatementError, pipeline_sql, read_script, render
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.macros.expansion import find_macros
from dawnline.model.definitions.task import ScriptFile
from dawnline.model.fields import Keys, quote
from dawnline.model.params.values import Value, constant, unknown_constant

Read = Callable[[str], bytes]
"""Gives a file's content by its SHA-256."""

_PARAMETER = re.compile(r"\$(\$?)\{(\w+)\}")
_RESERVED_SETTINGS = {
    r"execution\.checkpointing\.interval=(?![0\s]*[1-9])": "checkpoints",
    r"execution\.runtime-mode=(?!(?i:streaming)$)": "mode",
    r"pipeline\.name": "name",
    r"execution\.(savepoint\.|state-recovery\.(path|ignore|claim))": "savepoint",
    r"execution\.checkpointing\.(dir|savepoint-dir|storage|create-subdir|externalized)"
    r"|state\.(checkpoints\.dir|savepoints\.dir|checkpoint-storage)": "state",
    r"\$internal\.|execution\.(target|attached)": "other",
}
"""The settings that Dawnline relies on, as `key=value` patterns. Each maps to the suffix of its error's code."""


class StreamError(InputError):
    """An error in a stream. It has the YAML keys of the problem, and the line if the problem is in a script."""

    def __init__(self, message: str, keys: Keys, line: int | None = None) -> None:
        super().__init__(message)
        self.keys, self.line = keys, line


class FlinkProgram(NamedTuple):
    definition: StreamDefinition
    sql: str | None
    statements: list[str]
    args: list[str]
    settings: dict[str, str]
    savepoints: str

    def jar(self, read: Read) -> bytes:
        stream, files = self.definition.stream, self.definition.files
        libraries = [read(files[path]) for path in stream.jars]
        if stream.flink_jar:
            return jars.with_libraries(read(files[stream.flink_jar.file]), [*libraries, jars.listener_jar()])
        return jars.runner_jar(self.statements, libraries)

    @property
    def entry(self) -> str | None:
        return jar.entry if (jar := self.definition.stream.flink_jar) else None


def compile_stream(
    definition: StreamDefinition,
    read: Read,
    overrides: Mapping[str, str] | None = None,
    secrets: Mapping[str, str] | None = None,
) -> FlinkProgram:
    """`overrides` are the environment's parameter values. Without `secrets`, the result is safe to show."""
    stream = definition.stream
    values = _values(definition, overrides or {})
    with _errors_at("savepoints"):
        savepoints = _substitute(stream.savepoints, values)
    with _errors_at("settings"):
        settings = _default_settings(definition)
        settings |= _check_settings({key: _substitute(value, values) for key, value in stream.settings.items()})
    _check_jars(definition, read)
    if stream.flink_jar:
        if stream.params_env:
            raise StreamError(Message("flink.secret_in_arguments"), ("params_env",))
        with _errors_at("flink_jar", "args"):
            args = [_substitute(each, values) for each in stream.flink_jar.args]
        return FlinkProgram(definition, None, [], args, settings, savepoints)
    with _errors_at(stream.kind):
        written, hidden = written_sql(stream, definition.files, read), dict.fromkeys(stream.params_env, Value(HIDDEN))
        script = read_script(sql := render(written, values | hidden))
        if secrets:
            values |= {name: Value(secrets[variable]) for name, variable in stream.params_env.items()}
            try:
                script = read_script(sql := render(written, values))
            except InputError:  # The error's message would quote the secret.
                raise InputError(Message("flink.secret_breaks_sql")) from None
        settings |= _check_settings(script.settings)
    return FlinkProgram(definition, sql, script.statements, ["run"], settings, savepoints)


def written_sql(stream: Stream, files: Mapping[str, str], read: Read) -> str:
    if stream.pipeline:
        return pipeline_sql(stream.pipeline)
    script = stream.flink_sql
    return read(files[script.file]).decode() if isinstance(script, ScriptFile) else script or ""


def _values(definition: StreamDefinition, overrides: Mapping[str, str]) -> dict[str, Value]:
    values, own = {}, definition.stream.params
    for name, param in (definition.shared | own).items():
        text = param.value if name in own else overrides.get(name, param.value)
        with _errors_at("params", name):
            if text is None or param.query or param.scheduled or "${" in text or find_macros(text):
                raise InputError(Message("flink.parameter_not_constant", name=name))
            values[name] = constant(name, param.type, text)
    return values


def _default_settings(definition: StreamDefinition) -> dict[str, str]:
    stream, checkpoints = definition.stream, definition.stream.checkpoints
    durations = {"interval": checkpoints.interval, "timeout": checkpoints.timeout, "min-pause": checkpoints.min_pause}
    settings = {f"execution.checkpointing.{key}": f"{round(each * 1000)} ms" for key, each in durations.items()} | {
        "execution.checkpointing.mode": "EXACTLY_ONCE",
        "execution.checkpointing.unaligned.enabled": str(checkpoints.unaligned).lower(),
        "execution.checkpointing.storage": "filesystem",
        "execution.checkpointing.create-subdir": "true",
        "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
        "execution.state-recovery.claim-mode": "NO_CLAIM",  # Otherwise Flink could delete the savepoint.
        "parallelism.default": str(stream.parallelism),
        "table.local-time-zone": definition.timezone,
    }
    if stream.pipeline:  # Identify operators by their type, so that an upgrade can add or remove a filter.
        settings |= {"table.exec.uid.generation": "ALWAYS", "table.exec.uid.format": "<type>_<transformation>"}
    return settings


def _check_settings(settings: dict[str, str]) -> dict[str, str]:
    for (key, value), (pattern, reason) in product(settings.items(), _RESERVED_SETTINGS.items()):
        if re.match(pattern, f"{key}={value}"):
            raise InputError(Message(f"flink.reserved_{reason}", key=quote(key)))
    return settings


def refuse_old_keys(program: FlinkProgram) -> None:
    """Called only when publishing. If a stored version has such a key, Dawnline's own value replaces it."""
    for key in sorted(program.settings.keys() & {*OLD_KEYS.values(), "state.backend.fs.checkpointdir"}):
        stream = program.definition.stream
        place = "settings" if key in stream.settings else stream.kind
        raise StreamError(Message("flink.reserved_state", key=quote(key)), (place,))


def _check_jars(definition: StreamDefinition, read: Read) -> None:
    stream = definition.stream
    places: dict[Keys, str] = {("jars", index): path for index, path in enumerate(stream.jars)}
    for keys, path in (places | ({("flink_jar", "file"): stream.flink_jar.file} if stream.flink_jar else {})).items():
        with _errors_at(*keys):
            jars.check_jar(read(definition.files[path]))


def _substitute(text: str, values: Mapping[str, Value]) -> str:
    def value(match: re.Match[str]) -> str:
        if not match[1] and match[2] not in values:
            raise unknown_constant(match[2], values)
        return match[0][1:] if match[1] else values[match[2]].text

    return _PARAMETER.sub(value, text)


@contextmanager
def _errors_at(*keys: str | int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise StreamError(str(error), keys, error.line if isinstance(error, FlinkStatementError) else None) from None
