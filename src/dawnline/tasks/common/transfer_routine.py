"""The routine of a sync. In this small module, the server needs no pyarrow to name it, and a runner no task types."""

from collections.abc import Mapping
from typing import Any

from dawnline.connectors.base.stage import Done, Stage


def run_transfer(arguments: Mapping[str, Any], stage: Stage) -> Done:
    from dawnline.connectors.transfer.routine import transfer

    return transfer(arguments, stage)
