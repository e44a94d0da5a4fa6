"""Describes the machine on which the figures were measured."""

import platform
import re
import tempfile
from pathlib import Path

import psutil


def describe_machine() -> str:
    cores = len(psutil.Process().cpu_affinity())
    return f"Measured on {cores} cores ({_processor()}), Python {platform.python_version()}, {_file_system()}."


def _processor() -> str:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def _file_system() -> str:
    """Returns the type of the file system that holds the temporary projects."""
    folder = Path(tempfile.gettempdir()).resolve()
    types = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    return next(types[each] for each in (folder, *folder.parents) if each in types)
