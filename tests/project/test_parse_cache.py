import os

import pytest

from dawnline.project import parse_cache
from dawnline.project.checks.checker import check_source
from dawnline.project.load.file_sources import FolderSource
from dawnline.project.parse_cache import read_cache


def valid_cache(path, root):
    cache = read_cache(path, root)
    return cache if cache and cache.is_current() else None


@pytest.fixture
def saved(folder, tmp_path_factory):
    folder.write("scripts/a.sh", "echo 1")
    folder.write("lib/deep/x.py", "x = 1")
    folder.add(w="tasks: {t: {shell: {file: scripts/a.sh}, files: [lib]}}")
    path = tmp_path_factory.mktemp("home") / "receipt.json"
    check_source(FolderSource(folder.root)).cache.save(path)
    return path


def test_a_cache_stands_for_unchanged_files(folder, saved):
    digest = folder.load().workflows["w"].definition.digest
    outlines = valid_cache(saved, folder.root).workflows
    assert {name: (each.path, each.digest) for name, each in outlines.items()} == {"w": ("workflows/w.yaml", digest)}


@pytest.mark.parametrize(
    "path",
    ["dawnline.yaml", "workflows/w.yaml", "workflows/sub/new.yaml", "scripts/a.sh", "lib/deep/x.py", "lib/deep/y"],
)
def test_any_change_that_loading_would_see_voids_it(folder, saved, path):
    folder.write(path, "# edit")
    assert valid_cache(saved, folder.root) is None


def test_an_edit_that_keeps_size_and_time_voids_it(folder, saved):
    script = folder.root / "scripts/a.sh"
    before = script.stat()
    script.write_text("echo 2")
    os.utime(script, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert valid_cache(saved, folder.root) is None


def test_a_file_that_becomes_a_folder_of_workflows_voids_it(folder, saved):
    folder.write("workflows/notes", "")
    check_source(FolderSource(folder.root)).cache.save(saved)
    (folder.root / "workflows/notes").unlink()
    folder.write("workflows/notes/new.yaml", "")
    assert valid_cache(saved, folder.root) is None


def test_files_that_do_not_load_are_never_current(folder, saved):
    folder.add(other="tasks: [")
    check_source(FolderSource(folder.root)).cache.save(saved)
    assert valid_cache(saved, folder.root) is None


def test_it_is_only_for_its_own_folder_and_installation(folder, saved, tmp_path, monkeypatch):
    assert read_cache(saved, tmp_path) is None
    (tmp_path / "a_task_type-1.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(parse_cache, "installation", parse_cache.installation.__wrapped__)
    assert read_cache(saved, folder.root) is None


def test_a_removed_file_or_a_torn_cache_is_no_cache(folder, saved):
    whole = saved.read_bytes()
    saved.write_bytes(whole[:-1])
    assert valid_cache(saved, folder.root) is None
    saved.write_bytes(whole)
    (folder.root / "scripts/a.sh").unlink()
    assert valid_cache(saved, folder.root) is None
