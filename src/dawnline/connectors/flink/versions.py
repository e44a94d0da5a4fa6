"""The versions of Flink that streams run on, and the settings whose names differ between them."""

import re
from collections.abc import Mapping

from dawnline.errors import InputError
from dawnline.messages import Message

_OLDEST, _NEWEST_MAJOR = (1, 18), 2

OLD_KEYS = {
    "execution.checkpointing.dir": "state.checkpoints.dir",
    "execution.checkpointing.storage": "state.checkpoint-storage",
    "execution.checkpointing.create-subdir": "state.checkpoints.create-subdir",
    "execution.state-recovery.claim-mode": "execution.savepoint-restore-mode",
}
"""The settings that Flink 1.20 renamed, each with its name in 1.18 and 1.19."""


def require_supported(version: str) -> None:
    """A vendor's version may have any suffix, as in `1.20-vvr-11.1`."""
    match = re.match(r"(\d+)\.(\d+)", version)
    numbers = (int(match[1]), int(match[2])) if match else (0, 0)
    if numbers < _OLDEST or numbers[0] > _NEWEST_MAJOR:
        raise InputError(Message("flink.unsupported_version", version=version))


def with_old_keys(settings: Mapping[str, str]) -> dict[str, str]:
    """Flink ignores a key that it does not know, and prefers the new name, so every version is sent both."""
    return {**settings, **{old: settings[new] for new, old in OLD_KEYS.items() if new in settings}}
