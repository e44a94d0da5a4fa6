"""Computes the request of `apply`: the difference between a project's files and what the server has."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from dawnline.cli.common.output import Record
from dawnline.errors import InputError
from dawnline.project.parse_cache import WorkflowOutline
from dawnline.project.root import (
    DATASETS_FOLDER,
    SPACE_FILE,
    STREAMS_FOLDER,
    TRANSFORMS_FOLDER,
    WORKFLOWS_FOLDER,
    name_in,
)

if TYPE_CHECKING:
    from dawnline.connectors.flink.definition import StreamDefinition
    from dawnline.project.checks.checker import ProjectCheck
    from dawnline.project.load.stream_file import StreamFile


def refuse_problems(project: "ProjectCheck", names: Collection[str], streams: Collection[str] = ()) -> None:
    """Raises the problems of the named workflows and streams, or of all if none is named."""
    from dawnline.project.problems import ProjectError

    problems = project.problems_for(names) if names or not streams else []
    if problems := [*problems, *project.problems_of_streams(streams)]:
        raise ProjectError(problems)


def differs(digest: str, published: Record | None, *, is_named: bool) -> bool:
    """A workflow that an operator has rolled back or taken offline stays so, unless it is named or has changed."""
    if published is None or published["latest"] != digest:
        return True
    return published["online"] != digest and (is_named or not published["is_settled"])


@dataclass
class ProjectDiff:
    project: "ProjectCheck"
    inventory: Record
    named: Mapping[str, WorkflowOutline]
    is_whole: bool
    """Whether the whole project is applied, not only the named workflows and streams."""
    named_streams: Collection[str] = ()

    @property
    def _streams(self) -> dict[str, "StreamFile"]:
        return {
            name: each for name, each in self.project.streams.items() if self.is_whole or name in self.named_streams
        }

    @cached_property
    def _chosen_streams(self) -> dict[str, "StreamDefinition"]:
        published = self.inventory["streams"]
        return {
            name: file.definition
            for name, file in self._streams.items()
            if file.definition
            if differs(file.definition.digest, published.get(name), is_named=name in self.named_streams)
            or (published[name]["path"] != file.path and published[name]["online"] == file.definition.digest)
        }

    @cached_property
    def gone_streams(self) -> list[str]:
        files = self.project.streams
        renamed = {old for each in files.values() if each.definition for old in each.definition.stream.renamed_from}
        return sorted({name for name, each in self.inventory["streams"].items() if each["online"]} - {*files, *renamed})

    @property
    def _files(self) -> Mapping[str, WorkflowOutline]:
        return self.project.workflows if self.is_whole else self.named

    @cached_property
    def _chosen(self) -> dict[str, WorkflowOutline]:
        published = self.inventory["workflows"]
        return {
            name: file
            for name, file in self._files.items()
            if differs(file.digest, published.get(name), is_named=name in self.named)
        }

    @cached_property
    def _unchanged(self) -> dict[str, Record]:
        return {name: self.inventory["workflows"][name] for name in self._files if name not in self._chosen}

    @property
    def kept_back(self) -> dict[str, Record]:
        """The workflows that stay rolled back or offline."""
        return {name: each for name, each in self._unchanged.items() if each["online"] != each["latest"]}

    @cached_property
    def gone(self) -> list[str]:
        """The online workflows that have no file."""
        files = self.project.workflows
        renamed = {old for file in files.values() for old in file.renamed_from}
        online = {name for name, each in self.inventory["workflows"].items() if each["online"]}
        return sorted(online - files.keys() - renamed)

    def publication(self) -> Record:
        project, files, sources = self.project, self._files, self._sources()
        chosen = {name: project.published(name) for name in self._chosen}
        manifests = [*(each.files for each in chosen.values()), *(it.files for it in self._chosen_streams.values())]
        contents = {digest: project.contents.blobs[digest] for each in manifests for digest in each.values()}
        for path, digest in sources.items():
            if digest is not None and digest != self.inventory["sources"].get(path):
                contents[digest] = project.contents.read(path)
        return {
            "space": project.cache.space,
            "workflows": {
                name: {"path": files[name].path, "definition": json.loads(each.canonical)}
                for name, each in chosen.items()
            },
            "streams": {
                name: {"path": project.streams[name].path, "definition": json.loads(each.canonical)}
                for name, each in self._chosen_streams.items()
            },
            "moved": {
                name: files[name].path for name, each in self._unchanged.items() if each["path"] != files[name].path
            },
            "files": [b64encode(content).decode() for content in contents.values()],
            "sources": sources,
        }

    def _sources(self) -> dict[str, str | None]:
        """The hashes of the files whose drafts on the server must be updated."""
        seen, drafts, edited = self.project.contents.seen, self.inventory["sources"], set(self.inventory["edited"])
        if self.is_whole:
            # Keep the pulled draft of a file that no workflow names yet. `apply` never sends such a file's content.
            unused = {path: digest for path, digest in drafts.items() if path not in seen and self._has(path, digest)}
            seen, paths = seen | unused, {*seen, *drafts}
        else:
            files = self.named.values()
            names = {*self.named, *(old for file in files for old in file.renamed_from)}
            paths = {SPACE_FILE, *(path for file in files for path in (file.path, *self.project.files_of(file)))}
            paths.update(
                path for path in drafts if name_in(WORKFLOWS_FOLDER, path) in names
            )  # The drafts from before a move or a rename.
            for name, stream in self._streams.items():
                own = {name, *(stream.definition.stream.renamed_from if stream.definition else ())}
                paths.update([stream.path, *stream.inputs], (it for it in drafts if name_in(STREAMS_FOLDER, it) in own))
            paths.update(self.project.library_files, filter(_is_of_library, drafts))
        return {path: seen.get(path) for path in sorted(paths) if seen.get(path) != drafts.get(path) or path in edited}

    def _has(self, path: str, digest: str | None) -> bool:
        try:
            return hashlib.sha256(self.project.source.read(path)).hexdigest() == digest
        except (InputError, OSError):
            return False


def _is_of_library(path: str) -> bool:
    return bool(name_in(DATASETS_FOLDER, path) or name_in(TRANSFORMS_FOLDER, path))
