"""Reads a project's files within the size limits, and keeps the ones that are published."""

import hashlib
import posixpath
from collections.abc import Iterable

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.task import MAX_SCRIPT_BYTES
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import project_path, quote
from dawnline.model.yaml_nodes import SourceFile, YamlNode
from dawnline.project.load.file_sources import MAX_LISTED_BYTES, FileSource, check_size
from dawnline.project.problems import NameSuggestions, ProjectError
from dawnline.project.yaml.documents import MAX_YAML_BYTES, read_document
from dawnline.project.yaml.validation import Validator

MAX_PROJECT_BYTES = 128 * 2**20

_SHELL_SUFFIXES = (".sh", ".bash")


class TooLargeError(Exception):
    """The whole project is over its size limit. Unlike an InputError, this stops the reading."""

    def __init__(self, path: str) -> None:
        message = Message("project.project_too_large", limit=MAX_PROJECT_BYTES // 2**20)
        self.problem = Diagnostic.at_line(path, 1, message)


class FileReader:
    def __init__(self, files: FileSource) -> None:
        self.files = files
        self.blobs: dict[str, bytes] = {}
        self.seen: dict[str, str] = {}
        """The SHA-256 of every file that has been read, before its line ends are changed."""
        self.hints = NameSuggestions()
        self._bytes: dict[str, bytes] = {}
        self._scripts: dict[str, str] = {}
        self._listed: dict[str, str] = {}
        self._patterns: dict[str, dict[str, str]] = {}
        self._total = 0

    def source(self, path: str, limit: int) -> SourceFile:
        """Reads a text file. Removes a byte order mark and Windows line ends, which bash would treat as text."""
        data = self.read(path, limit)
        try:
            return SourceFile(path, data.decode().removeprefix("\ufeff").replace("\r\n", "\n"))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise ProjectError([Diagnostic.at_line(path, line, Message("project.not_utf8"))]) from None

    def document(self, path: str, validator: Validator) -> YamlNode:
        """Parses a YAML file. A file that cannot be read counts as an empty file in which every key is invalid."""
        try:
            return read_document(self.source(path, MAX_YAML_BYTES), validator.problems, validator.invalid_keys)
        except InputError as error:
            validator.report(empty := YamlNode(SourceFile(path, ""), 1, {}), error)
            validator.invalid_keys.add(())
            return empty

    def script(self, path: str) -> str:
        """Keeps a script for publishing, and returns its digest."""
        if path not in self._scripts:
            self._scripts[path] = self._keep(path, self.source(path, MAX_SCRIPT_BYTES).text.encode())
        return self._scripts[path]

    def matching(self, pattern: str) -> dict[str, str]:
        """Keeps the files that a pattern names, and returns their digests by path."""
        if pattern not in self._patterns:
            paths = self.files.match(pattern)
            if not paths:
                raise InputError(Message("project.no_match", pattern=quote(pattern), remedy=self._remedy(pattern)))
            self._patterns[pattern] = {project_path(path): self.listed_file(path) for path in paths}
        return self._patterns[pattern]

    def manifest(self, scripts: Iterable[str], patterns: Iterable[str]) -> dict[str, str]:
        """Keeps the files of one workflow, and returns their digests by path."""
        listed = {path: digest for pattern in patterns for path, digest in self.matching(pattern).items()}
        return dict(sorted((listed | {path: self.script(path) for path in scripts}).items()))

    def read(self, path: str, limit: int = MAX_LISTED_BYTES) -> bytes:
        """Reads each file only once, so that an edit during the check cannot change what is published."""
        if path not in self._bytes:
            try:
                self._bytes[path] = self.files.read(path, limit)
            except FileNotFoundError:
                raise InputError(Message("project.no_file", path=quote(path), remedy=self._remedy(path))) from None
            self.seen[path] = hashlib.sha256(self._bytes[path]).hexdigest()
        check_size(path, len(self._bytes[path]), limit)
        return self._bytes[path]

    def charge(self, path: str, size: int) -> None:
        """Counts `size` bytes towards the project's size limit."""
        self._total += size
        if self._total > MAX_PROJECT_BYTES:
            raise TooLargeError(path)

    def listed_file(self, path: str) -> str:
        if path.endswith(_SHELL_SUFFIXES):
            return self.script(path)
        if path not in self._listed:
            self._listed[path] = self._keep(path, self.read(path, MAX_LISTED_BYTES))
        return self._listed[path]

    def _keep(self, path: str, data: bytes) -> str:
        self.charge(path, len(data))
        digest = hashlib.sha256(data).hexdigest()
        self.blobs[digest] = data
        return digest

    def _remedy(self, path: str) -> str:
        folder, name = posixpath.split(path)
        others = (other for other in self.files.listing(folder) if other != name)
        return self.hints.nearest(name, others) or Message("project.paths_start_at_root")
