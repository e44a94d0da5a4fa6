"""`dawnline stream`: real-time jobs on Flink."""

from collections.abc import Callable

from dawnline.cli.common.command import CommandGroup
from dawnline.cli.streams import control, listing, local

_COMMANDS: dict[str, Callable[..., None]] = {
    "list": listing.list_streams,
    "status": listing.status,
    "start": control.start,
    "stop": control.stop,
    "restart": control.restart,
    "upgrade": control.upgrade,
    "online": control.online,
    "offline": control.offline,
    "history": listing.history,
    "versions": listing.versions,
    "diff": listing.diff,
    "log": listing.log,
    "render": local.render,
    "cluster": local.cluster,
    "example": local.example,
}
GROUP = CommandGroup("stream", "Start, stop, upgrade and watch real-time jobs on Flink.", _COMMANDS)
