"""Builds the single jar that is submitted for a job. Flink puts the jars under its `lib/` on the class path."""

import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from dawnline.errors import InputError
from dawnline.messages import Message

RUNNER = "Runner"
ONE_JOB_LISTENER = "dawnline.OneJobListener"
_FLINK_TYPES = {
    "JobListener": "package org.apache.flink.core.execution; public interface JobListener {}",
    "JobClient": "package org.apache.flink.core.execution; public interface JobClient {}",
    "JobExecutionResult": "package org.apache.flink.api.common; public class JobExecutionResult {}",
}
"""Empty declarations, so that the listener compiles without Flink. They are not put in any jar."""
_MANIFEST = "META-INF/MANIFEST.MF"


def runner_jar(statements: Sequence[str] = (), libraries: Sequence[bytes] = ()) -> bytes:
    """The statements go in the jar and not in the arguments, which Flink logs."""
    manifest = f"Manifest-Version: 1.0\nMain-Class: {RUNNER}\n"
    own = {_MANIFEST: manifest.encode(), "dawnline-statements": "\0".join(statements).encode()}
    return with_libraries(_add_entries(b"", own | _classes(RUNNER)), libraries)


def listener_jar() -> bytes:
    return _add_entries(b"", _classes("dawnline/"))


def with_libraries(jar: bytes, libraries: Sequence[bytes]) -> bytes:
    return _add_entries(jar, {f"lib/dawnline-{index}.jar": each for index, each in enumerate(libraries)})


def check_jar(content: bytes) -> None:
    try:
        ZipFile(BytesIO(content)).close()
    except BadZipFile:
        raise InputError(Message("flink.not_a_jar")) from None


def class_path(jar: bytes) -> list[bytes]:
    """The jar, and the jars under its `lib/`."""
    with ZipFile(BytesIO(jar)) as archive:
        return [jar, *(archive.read(name) for name in archive.namelist() if re.fullmatch(r"lib/.*\.jar", name))]


def main_class(jar: bytes) -> str:
    """The class that Flink would run, by the jar's manifest."""
    with ZipFile(BytesIO(jar)) as archive:
        manifest = archive.read(_MANIFEST).decode(errors="replace") if _MANIFEST in archive.namelist() else ""
    manifest = re.sub(r"\r?\n ", "", manifest)  # A long line continues on the next line, after a space.
    for key in ("program-class", "Main-Class"):
        if match := re.search(rf"^{key}: *(\S+)", manifest, re.MULTILINE | re.IGNORECASE):
            return match[1]
    raise InputError(Message("flink.no_main_class"))


def _add_entries(jar: bytes, entries: Mapping[str, bytes]) -> bytes:
    with ZipFile(buffer := BytesIO(jar), "a") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _classes(prefix: str) -> dict[str, bytes]:
    return {path: content for path, content in _compiled().items() if path.startswith(prefix)}


@cache
def _compiled() -> dict[str, bytes]:
    if (javac := shutil.which("javac")) is None:
        raise InputError(Message("flink.no_javac"))
    with TemporaryDirectory() as folder:
        for name, text in _FLINK_TYPES.items():
            Path(folder, f"{name}.java").write_text(text)
        sources = [*Path(__file__).parent.glob("*.java"), *Path(folder).iterdir()]
        command = [javac, "--release", "11", "-nowarn", "-d", folder, *map(str, sources)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise InputError(Message("flink.javac_failed", javac=javac, error=done.stderr.strip()))
        return {file.relative_to(folder).as_posix(): file.read_bytes() for file in Path(folder).rglob("*.class")}
