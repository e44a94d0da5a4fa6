import hashlib
import os
import shutil

import pytest

from dawnline.home import Home
from dawnline.model.definitions.task import MAX_SCRIPT_BYTES
from dawnline.project.checks.checker import check_source
from dawnline.project.load.file_sources import MAX_LISTED_BYTES, FolderSource, MemorySource
from tests.project.loading import load_project


def script(path):
    return f"tasks:\n  a:\n    shell: {{file: '{path}'}}\n"


def listing(pattern):
    return f"tasks:\n  a:\n    shell: ls\n    files: ['{pattern}']\n"


def sparse(file, size):
    with file.open("wb") as stream:
        stream.truncate(size)


@pytest.fixture
def library(folder):
    visible = ("lib/b.py", "lib/a.py", "lib/notes.txt", "lib/deep/c.py", "lib/[id].csv")
    hidden = ("lib/.env", "lib/a.py~", "lib/__pycache__/a.pyc", ".dawnline/token", "lib/.git/x.py")
    for path in visible + hidden:
        folder.write(path, path)
    return folder


@pytest.mark.parametrize(
    ("pattern", "paths"),
    [
        ("lib/a.py", "lib/a.py"),
        ("./lib//deep/../a.py", "lib/a.py"),
        ("lib/*.py", "lib/a.py lib/b.py"),
        ("lib/[ab].p?", "lib/a.py lib/b.py"),
        ("lib/[id].csv", "lib/[id].csv"),
        ("lib/**/*.py", "lib/a.py lib/b.py lib/deep/c.py"),
        ("**/**/c.py", "lib/deep/c.py"),
        ("lib/deep/", "lib/deep/c.py"),
        ("lib/.env", "lib/.env"),
        ("lib", "lib/[id].csv lib/a.py lib/b.py lib/deep/c.py lib/notes.txt"),
        ("**", "dawnline.yaml lib/[id].csv lib/a.py lib/b.py lib/deep/c.py lib/notes.txt workflows/w.yaml"),
        (".", "dawnline.yaml lib/[id].csv lib/a.py lib/b.py lib/deep/c.py lib/notes.txt workflows/w.yaml"),
    ],
)
def test_patterns_give_a_sorted_manifest(library, pattern, paths):
    assert list(library.definition(listing(pattern)).files) == paths.split()


def test_a_home_that_was_moved_into_the_project_is_not_swept_up(folder):
    folder.write("data/a.csv", "")
    home = Home(folder.root / "data/state")
    home.create()
    home.lock.touch()
    home.token.write_text("secret")
    assert list(folder.definition(listing("data")).files) == ["data/a.csv"]


def test_contents_are_kept_by_their_digest(folder):
    folder.write("data.bin", b"\xff\r\n\x00")
    project = folder.load(w=listing("data.bin"))
    digest = hashlib.sha256(b"\xff\r\n\x00").hexdigest()
    assert project.workflows["w"].definition.files == {"data.bin": digest}
    assert project.blobs == {digest: b"\xff\r\n\x00"}


def test_the_digest_follows_contents_and_nothing_else(folder, tmp_path):
    folder.write("a.sh", "echo 1")
    before = folder.definition(script("a.sh")).digest
    shutil.copytree(folder.root, tmp_path / "copy")
    assert load_project(tmp_path / "copy").workflows["w"].definition.digest == before
    assert folder.definition("# a comment\n" + script("./a.sh")).digest == before
    folder.write("a.sh", "echo 2")
    assert folder.definition(script("a.sh")).digest != before


@pytest.mark.parametrize("text", [script("a.sh"), listing("*.sh")])
def test_a_windows_script_is_published_as_its_unix_twin(folder, text):
    folder.write("a.sh", b"\xef\xbb\xbfx=1\r\necho $x\r\n")
    assert list(folder.load(w=text).blobs.values()) == [b"x=1\necho $x\n"]


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("lib/aa.py", 'did you mean "a.py"?'),
        ("nowhere/a.py", "paths start at the folder of dawnline.yaml"),
        ("lib/a.py/x", "paths start at"),
        ("../outside.sh", "leads outside the project"),
        ("lib/../../outside.sh", "leads outside the project"),
        ("/tmp/outside.sh", "leads outside the project"),
        ("~/outside.sh", "leads outside the project"),
        ("link.sh", "is a link that leads outside"),
        ("up/outside.sh", "is a link that leads outside"),
        (".dawnline/token", "never published"),
        ("lib/__pycache__/a.pyc", "never published"),
        ("token", "is a link into .dawnline"),
        ("lib\\a.py", "backslash"),
        ("", "the path is empty"),
        ("pipe", "not an ordinary file"),
        ("loop", "cannot be read"),
        ("x" * 2000, "longer than a path may be"),
    ],
    ids=lambda value: value[:24],
)
def test_a_file_that_cannot_be_published_is_refused(library, tmp_path, path, problem):
    (tmp_path / "outside.sh").write_text("echo")
    (library.root / "link.sh").symlink_to(tmp_path / "outside.sh")
    (library.root / "up").symlink_to(tmp_path)
    (library.root / "token").symlink_to(".dawnline/token")
    (library.root / "loop").symlink_to("loop")
    os.mkfifo(library.root / "pipe")
    library.expect(f"w.yaml:3: {problem}", w=script(path))
    library.expect(f"w.yaml:4: {problem}", w=listing(path))


def test_links_within_the_project_work_and_loops_end(library):
    (library.root / "lib/deep/back").symlink_to("..")
    (library.root / "lib/same.py").symlink_to("a.py")
    files = library.definition(listing("lib")).files
    assert [path for path in files if path.endswith(".py")] == ["lib/a.py", "lib/b.py", "lib/deep/c.py", "lib/same.py"]
    assert files["lib/same.py"] == files["lib/a.py"]


def test_links_that_multiply_are_refused(folder):
    for level in range(30):
        (folder.root / f"d{level}").mkdir()
        for name in range(100):
            (folder.root / f"d{level}/{name}").symlink_to(f"../d{level + 1}")
    folder.expect("w.yaml:4: more than 100,000 files and folders", w=listing("d0"))


def test_a_workflow_linked_from_outside_is_refused(folder, tmp_path):
    (tmp_path / "outside.yaml").write_text("tasks: {a: {noop: true}}")
    (folder.root / "workflows").mkdir()
    (folder.root / "workflows/w.yaml").symlink_to(tmp_path / "outside.yaml")
    folder.expect("w.yaml:1: leads outside the project")


def test_a_pattern_must_match(library):
    library.expect('w.yaml:4: "lib/*.sql" matches no file', w=listing("lib/*.sql"))


def test_a_script_must_be_utf8_text(folder):
    folder.write("gbk.sh", "echo\necho 订单".encode("gbk"))
    folder.write("nul.sh", b"echo\n\necho \x00")
    folder.expect(
        "gbk.sh:2: not UTF-8", "nul.sh:3: NUL character", a=script("gbk.sh"), b=script("gbk.sh"), c=script("nul.sh")
    )


def test_files_past_their_limits_are_refused(folder):
    sparse(folder.root / "big.py", MAX_SCRIPT_BYTES + 1)
    sparse(folder.root / "big.bin", MAX_LISTED_BYTES + 1)
    folder.expect("a.yaml:3: over 4 MiB", "b.yaml:4: over 32 MiB", a=script("big.py"), b=listing("big.bin"))


def test_the_total_size_is_limited(folder):
    for number in range(50):
        sparse(folder.root / f"{number:02}.bin", MAX_LISTED_BYTES)
    folder.expect("03.bin:1: the project is over 128 MiB", w=listing("*.bin"))


def test_files_in_memory_replace_add_to_and_remove_those_of_a_folder(folder):
    folder.add(kept="tasks: {t: {noop: true}}", gone="tasks: [", changed="tasks: [")
    folder.write("lib/old.py", "")
    unsaved = {
        "workflows/gone.yaml": None,
        "workflows/changed.yaml": b"tasks: {t: {shell: 'true', files: [lib]}}",
        "workflows/deep/new.yaml": b"depends_on: kept\ntasks: {t: {noop: true}}",
        "lib/new.py": b"",
    }
    check = check_source(MemorySource(unsaved, FolderSource(folder.root)))
    assert (check.problems, sorted(check.workflows)) == ([], ["changed", "kept", "new"])
    assert list(check.published("changed").files) == ["lib/new.py", "lib/old.py"]
    assert not (folder.root / "lib/new.py").exists()
