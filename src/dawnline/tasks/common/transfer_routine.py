"""The routine of a sync. With this separate module, the server imports no pyarrow and a runner no task types."""

from collections.abc import Mapping
from typing import Any

from dawnline.connectors.base.stage import Done, Stage


def run_transfer(arguments: Mapping[str, Any], stage: Stage) -> Done:
    from dawnline.connectors.transfer.routine import transfer

    return transfer(arguments, stage)
