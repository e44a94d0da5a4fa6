"""Loads and checks a stream's file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dawnline.connectors.flink.definition import Stream, StreamDefinition
from dawnline.connectors.flink.programs import Read, StreamError, compile_stream, refuse_old_keys, written_sql
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import ScriptFile
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys
from dawnline.model.yaml_nodes import YamlNode
from dawnline.project.load.file_reader import FileReader
from dawnline.project.load.space_file import SpaceFile
from dawnline.project.yaml.validation import Validator
from dawnline.sql.binding.render import unfilled_in_sql


class StreamFile(NamedTuple):
    path: str
    definition: StreamDefinition | None
    """None if the file has a problem."""
    inputs: tuple[str, ...] = ()
    """The paths of the stream's script and jars."""


def read_stream(node: YamlNode, validator: Validator, space: SpaceFile, contents: FileReader) -> StreamFile:
    path, reported = node.source.path, len(validator.problems)
    stream, node = (None, node) if validator.invalid_keys.covers() else validator.validate(Stream, node)
    if stream is None:
        return StreamFile(path, None)
    named, files = dict(_named_files(stream)), {}
    for keys, file in named.items():
        try:
            files[file] = contents.script(file) if keys[0] == "flink_sql" else contents.listed_file(file)
        except InputError as error:
            validator.report(node.find(keys)[0], error, keys)
    definition, read = None, contents.blobs.__getitem__
    if not validator.problems[reported:] and not space.lost:
        try:
            definition = _definition(stream, files, space, read)
            check_stream(definition, space.space, read)
            sql, declared = written_sql(stream, files, read), {*space.form.params, *stream.params, *stream.params_env}
            for offset, problem in unfilled_in_sql(sql, "flinksql", declared):
                raise StreamError(problem, (stream.kind,), sql.count("\n", 0, offset) + 1)
        except StreamError as error:
            validator.problems.append(_locate(error, stream, node))
            definition = None
    return StreamFile(path, definition, tuple(named.values()))


def check_stream(definition: StreamDefinition, space: Space, read: Read) -> None:
    """Checks the connection, the files and the settings. Flink validates the SQL only when the stream starts."""
    stream = definition.stream
    if not space.is_cluster(stream.connection):
        raise StreamError(Message("project.no_flink_connection", name=stream.connection), ("connection",))
    if definition.files.keys() != {path for _, path in _named_files(stream)}:
        raise StreamError(Message("project.stream_files_differ"), ())
    for overrides in ({}, *(each.params for each in space.environments.values())):
        refuse_old_keys(compile_stream(definition, read, overrides))


def _named_files(stream: Stream) -> Iterator[tuple[Keys, str]]:
    if isinstance(stream.flink_sql, ScriptFile):
        yield ("flink_sql", "file"), stream.flink_sql.file
    if stream.flink_jar:
        yield ("flink_jar", "file"), stream.flink_jar.file
    yield from ((("jars", index), path) for index, path in enumerate(stream.jars))


def _definition(stream: Stream, files: dict[str, str], space: SpaceFile, read: Read) -> StreamDefinition:
    """Adds only the space's parameters that the stream uses. Others may hold date macros, and streams have no date."""
    try:
        texts = [written_sql(stream, files, read), stream.savepoints, *stream.settings.values()]
    except InputError as error:
        raise StreamError(str(error), (stream.kind,)) from None
    texts += stream.flink_jar.args if stream.flink_jar else ()
    used = set(re.findall(r"(?:\$\{ ?|\$\$|DYNAMIC_PARAMS\.|:'?)(\w+)", "\n".join(texts))) - {*stream.params}
    shared = {name: each for name, each in space.form.params.items() if name in used}
    return StreamDefinition(stream=stream, timezone=space.space.timezone, shared=shared, files=files)


def _locate(error: StreamError, stream: Stream, node: YamlNode) -> Diagnostic:
    if error.keys == ("flink_sql",) and isinstance(stream.flink_sql, ScriptFile):
        return Diagnostic.at_line(stream.flink_sql.file, error.line or 1, str(error))
    found = node.find(error.keys)[0]
    line = found.start[0] + error.line if error.line and error.keys == ("flink_sql",) else found.line
    return Diagnostic.at_line(node.source.path, line, str(error), error.keys)
