from textwrap import dedent

import pytest

from dawnline.project.checks.checker import check_project, check_source
from dawnline.project.load.file_sources import FolderSource
from dawnline.project.parse_cache import read_cache
from dawnline.project.problems import ProjectError
from tests.project.loading import load_project


class Folder:
    """A project on disk. Keyword arguments are workflows, by name, and `space` is dawnline.yaml."""

    def __init__(self, root):
        self.root = root
        self.write("dawnline.yaml", "")

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else dedent(content).removeprefix("\n").encode())

    def add(self, **files):
        for name, content in files.items():
            self.write("dawnline.yaml" if name == "space" else f"workflows/{name}.yaml", content)

    def load(self, **files):
        self.add(**files)
        return load_project(self.root)

    def definition(self, text, **files):
        return self.load(w=text, **files).workflows["w"].definition

    def workflow(self, text, **files):
        return self.definition(text, **files).workflow

    def problems(self, **files):
        self.add(**files)
        try:
            check_project(self.root)
        except ProjectError as error:
            problems = str(error).splitlines()
        else:
            problems = []
        assert self.incremental_problems() == problems
        return problems

    def incremental_problems(self):
        """What `apply` finds, with the cache of the last time."""
        path = self.root.with_name("receipt.json")
        try:
            self.incremental = check_source(FolderSource(self.root), read_cache(path, self.root))
        except ProjectError as error:
            return str(error).splitlines()
        self.incremental.cache.save(path)
        return str(ProjectError(self.incremental.problems)).splitlines()

    def digests(self):
        return {name: each.digest for name, each in check_source(FolderSource(self.root)).workflows.items()}

    def incremental_digests(self):
        return {name: outline.digest for name, outline in self.incremental.workflows.items()}

    def expect(self, *expected, **files):
        """The problems are exactly these, each given by its place and a part of its message."""
        problems = [problem.removeprefix("workflows/") for problem in self.problems(**files)]
        assert len(problems) == len(expected), "\n".join(problems)
        for problem, wanted in zip(problems, expected, strict=True):
            place, _, words = wanted.partition(": ")
            assert problem.startswith(f"{place}: "), problem
            assert words in problem


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "project")
