"""`dawnline stream`: real-time jobs on Flink."""

from collections.abc import Callable

from typer import Typer

from dawnline.cli.common.command import Command, with_groups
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
VERBS = tuple(_COMMANDS)

app = Typer(name="stream", help="Start, stop, upgrade and watch real-time jobs on Flink.", rich_markup_mode=None)
for _verb, _command in _COMMANDS.items():
    app.command(_verb, cls=Command)(with_groups(_command))
