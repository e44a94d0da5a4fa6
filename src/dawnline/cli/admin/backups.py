"""`backup` and `restore`. They work on the home and the database themselves, so they need no engine."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json, Server
from dawnline.cli.common.output import count, print_json, say, warn
from dawnline.errors import InputError
from dawnline.home import Home

_KEY = "DAWNLINE_SECRET_KEY or the home's file secret.key"


def backup(
    file: Annotated[Path | None, Argument(metavar="[FILE]")] = None,
    no_logs: Annotated[bool, Option("--no-logs", help="Leave out the logs of tasks.")] = False,
    no_key: Annotated[bool, Option("--no-key", help="Leave out the key of secrets, to keep it apart.")] = False,
    server: Server = None,
    json: Json = False,
) -> None:
    """Write the state, the logs and the embedded warehouse to one file, while all goes on.

    By default FILE is dawnline-TIME.zip. It holds users, tokens, scripts, and secrets with their key, so only its
    owner may read it.
    """
    from datetime import UTC, datetime

    from dawnline.server.backup.create import back_up

    file = file or Path(f"dawnline-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.zip")
    manifest = back_up(_home(server), file, with_logs=not no_logs, with_key=not no_key, note=warn)
    if manifest.secrets and not manifest.has_key:
        warn(f"The key of its {count(manifest.secrets, 'secret')} is not in the backup. Keep {_KEY} apart.")
    if json:
        print_json({"file": str(file), **manifest.model_dump(mode="json")})
    else:
        say(f"Backed up {count(manifest.workflows, 'workflow')} and {count(manifest.instances, 'instance')} to {file}")


def restore(
    file: Annotated[Path, Argument(metavar="FILE", show_default=False)],
    force: Annotated[bool, Option("--force", help="Replace the state that is there. A copy of it is kept.")] = False,
    server: Server = None,
    json: Json = False,
) -> None:
    """Put a backup into this home, and into the database that DAWNLINE_DATABASE_URL names or else SQLite."""
    from dawnline.server.backup.restore import restore_backup

    manifest, database, replaced, held, paused = restore_backup(_home(server), file, force=force)
    if manifest.secrets and not manifest.has_key:
        warn(f"The backup has no key for its {count(manifest.secrets, 'secret')}. Give the server the same {_KEY}.")
    if json:
        place = {"database": database, "replaced": replaced and str(replaced)}
        print_json({**place, "held_instances": held, "paused_operations": paused, **manifest.model_dump(mode="json")})
        return
    say(f"Restored {count(manifest.workflows, 'workflow')} and {count(manifest.instances, 'instance')} to {database}")
    say(f"They are as of {manifest.created:%Y-%m-%d %H:%M:%S} UTC.")
    say("The slots since then may have run already, so a server holds them; `dawnline workflows` will list them.")
    if held:
        say(f"Held {count(held, 'unfinished instance')}; `dawnline unfreeze WORKFLOW` lets them go on.")
    if paused:
        say(f"Paused {count(paused, 'operation')}; `dawnline resume --operation N` lets one go on.")
    if replaced:
        say(f"What this replaced is in {replaced}")


def _home(server: str | None) -> Home:
    if server:
        raise InputError("this works on a home's own files; run it on the server's machine, without DAWNLINE_SERVER")
    return CliContext().home
