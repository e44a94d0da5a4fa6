"""`backup` and `restore`. They work directly on the home and the database, so they need no engine."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.output import count, print_json, say, warn
from dawnline.errors import InputError
from dawnline.home import Home

_KEY = "DAWNLINE_SECRET_KEY or the home's file secret.key"


def backup(
    context: CliContext,
    file: Annotated[Path | None, Argument(metavar="[FILE]", help="Default: dawnline-TIME.zip.")] = None,
    no_logs: Annotated[bool, Option("--no-logs", help="Leave out the logs of tasks.")] = False,
    no_key: Annotated[bool, Option("--no-key", help="Leave out the key that encrypts secrets.")] = False,
) -> None:
    """Back up the state, logs and embedded warehouse to one file.

    The server can keep running. The file holds users, tokens, scripts, and secrets with their key, so only its owner
    may read it.
    """
    from datetime import UTC, datetime

    from dawnline.server.backup import back_up

    file = file or Path(f"dawnline-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.zip")
    manifest = back_up(_local_home(context), file, with_logs=not no_logs, with_key=not no_key, note=warn)
    if manifest.secrets and not manifest.has_key:
        warn(f"The key of its {count(manifest.secrets, 'secret')} is not in the backup. Keep {_KEY} apart.")
    context.print_result(
        {"file": str(file), **manifest.model_dump(mode="json")},
        f"Backed up {count(manifest.workflows, 'workflow')} and {count(manifest.instances, 'instance')} to {file}",
    )


def restore(
    context: CliContext,
    file: Annotated[Path, Argument(metavar="FILE", help="A file written by `dawnline backup`.")],
    force: Annotated[bool, Option("--force", help="Replace the existing state. A copy of it is kept.")] = False,
) -> None:
    """Restore a backup into this home.

    The state goes into the database that DAWNLINE_DATABASE_URL names, or else into SQLite.
    """
    from dawnline.server.backup import restore_backup

    manifest, database, replaced, held, paused = restore_backup(_local_home(context), file, force=force)
    if manifest.secrets and not manifest.has_key:
        warn(f"The backup has no key for its {count(manifest.secrets, 'secret')}. Give the server the same {_KEY}.")
    if context.json:
        place = {"database": database, "replaced": replaced and str(replaced)}
        print_json({**place, "held_instances": held, "paused_operations": paused, **manifest.model_dump(mode="json")})
        return
    say(f"Restored {count(manifest.workflows, 'workflow')} and {count(manifest.instances, 'instance')} to {database}")
    say(f"They are as of {manifest.created:%Y-%m-%d %H:%M:%S} UTC.")
    say("The slots since then may have run already, so a server holds them; `dawnline workflows` will list them.")
    if held:
        say(f"Held {count(held, 'unfinished instance')}; `dawnline unfreeze WORKFLOW` releases them.")
    if paused:
        say(f"Paused {count(paused, 'operation')}; `dawnline resume --operation N` resumes one.")
    if replaced:
        say(f"The previous state is in {replaced}")


def _local_home(context: CliContext) -> Home:
    if context.server:
        raise InputError("this works on a home's own files; run it on the server's machine, without DAWNLINE_SERVER")
    return context.home
