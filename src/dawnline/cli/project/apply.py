"""Publishing a project's files, and telling whether they differ from what is online."""

from collections.abc import Collection, Iterator
from typing import Annotated

from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import SomeWorkflows
from dawnline.cli.common.output import Record, count
from dawnline.cli.project.activation import (
    KeepCatchup,
    StopCatchup,
    catchup_lines,
    post_activation,
    print_with_warnings,
    stops_catchup,
)
from dawnline.cli.project.incremental_check import checked_project, saved_cache
from dawnline.cli.project.publication import ProjectDiff, differs, refuse_problems
from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.project.parse_cache import ParseCache
from dawnline.project.root import SPACE_FILE

_NAMED = 10


def apply(
    context: CliContext,
    workflows: SomeWorkflows = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would change.")] = False,
    no_online: Annotated[bool, Option("--no-online", help="Publish, but do not put online.")] = False,
    prune: Annotated[
        bool, Option("--prune", help="Take offline the workflows and streams whose file is gone.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Discard edits on the server that were not pulled.")] = False,
    stop_catchup: StopCatchup = False,
    keep_catchup: KeepCatchup = False,
) -> None:
    """Publish changed files and put them online: all or none.

    With names, it applies only those workflows and streams. A workflow that was rolled back or taken offline stays so,
    unless you name it or its file has changed.
    """
    if prune and workflows:
        raise InputError("--prune is for the whole project; leave out the names, or use `dawnline offline WORKFLOW`")
    applied = apply_project(
        context,
        workflows,
        prune=prune,
        stop_catchup=stops_catchup(stop_catchup, keep_catchup),
        online=not no_online,
        dry_run=dry_run,
        force=force,
    )
    print_with_warnings(context, applied, describe(applied, dry_run=dry_run, online=not no_online))


def apply_project(
    context: CliContext,
    names: list[str] | None = None,
    *,
    wanted: Collection[str] = (),
    prune: bool = False,
    streams_only: bool = False,
    stop_catchup: bool | None = None,
    **options: bool,
) -> Record:
    """Nothing is published unless the project has the workflows that are `wanted`. `options` go to the server."""
    with checked_project(context, saved_cache(context)) as project:
        streams = [name for name in names or () if name in project.streams]
        workflows = [
            name for name in names or () if name not in streams or (name in project.workflows and not streams_only)
        ]
        if streams_only and workflows:
            raise NotFoundError(
                f'the project has no stream "{workflows[0]}"{did_you_mean(workflows[0], project.streams)}'
            )
        refuse_problems(project, workflows, streams)
        named = {name: project.find(name) for name in (*workflows, *wanted)}
        inventory = context.client.get("/inventory", space=project.space.name)
        comparison = ProjectDiff(project, inventory, named, is_whole=not names, named_streams=streams)
        pruned = {"prune": comparison.gone, "prune_streams": comparison.gone_streams} if prune else {}
        request = {**comparison.publication(), **pruned, **options}
        applied = post_activation(context, "/publications", request, stop_catchup=stop_catchup)
    applied["warnings"] += _kept_back_warnings(comparison)
    if not prune and (gone := [*comparison.gone, *(f"the stream {name}" for name in comparison.gone_streams)]):
        applied["warnings"].append(f"still online, though their files are gone: {_abbreviate(gone)}; see --prune")
    return applied


def _kept_back_warnings(comparison: ProjectDiff) -> Iterator[str]:
    kept = comparison.kept_back
    for state, is_online in (("rolled back", True), ("offline", False)):
        if names := [name for name, entry in kept.items() if bool(entry["online"]) is is_online]:
            command = f"dawnline online {names[0] if len(names) == 1 else 'WORKFLOW'}"
            yield f"left {state}: {_abbreviate(names)}; `{command}` puts the latest version online"


def _abbreviate(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")


def describe(applied: Record, *, dry_run: bool = False, online: bool = True) -> str:
    lines = [
        f"{change['change']:8} {change['workflow']} (version {change['version']})" for change in applied["changes"]
    ]
    lines += (f"{it['change']:8} stream {it['stream']} (version {it['version']})" for it in applied["streams"])
    if applied["space_changed"] or applied["settings"]:
        lines.append("changed  the space's settings")
    if not lines:
        return "Nothing to apply: no file has changed."
    total = f"{'Would apply' if dry_run else 'Applied'} {count(len(lines), 'change')}."
    lines += (f"{'':9}  {it['setting']}: {_value(it['old'])} -> {_value(it['new'])}" for it in applied["settings"])
    lines.append(total)
    if not online and not dry_run:
        command = "stream online STREAM" if applied["streams"] and not applied["changes"] else "online WORKFLOW"
        lines.append(f"Nothing was put online; `dawnline {command}` does that.")
    return "\n".join([*lines, *catchup_lines(applied, dry_run=dry_run)])


def _value(value: str | None) -> str:
    return "not set" if value is None else " ".join(value.split()) or '""'


def require_online(context: CliContext, names: list[str], current: ParseCache | None = None) -> None:
    """Refuses if the files differ from what is online, so that nobody runs old code by mistake."""
    cache = current or _current_cache(context)
    inventory = context.client.get("/inventory", space=cache.space["name"])
    published = inventory["workflows"]
    for name in names:
        if published.get(name, {}).get("online") and name not in cache.workflows:
            raise InputError(f"{name} is online, but its file is gone; add --as-online to run it all the same")
    # The server itself refuses a named workflow that is offline.
    named = {name for name in names if published.get(name, {}).get("online")}
    paths = [
        file.path
        for name, file in cache.workflows.items()
        if differs(file.digest, published.get(name), is_named=name in named)
    ]
    if cache.space != inventory["space"] and not (
        context.server and _differ_only_in_root(cache.space, inventory["space"])
    ):
        paths.append(SPACE_FILE)
    if paths:
        raise InputError(
            f"these files, or scripts that they name, differ from what is online: {_abbreviate(paths)}\n"
            "Add --apply to publish the files first, or --as-online to run what is online."
        )


def require_stream_online(context: CliContext, name: str, *, is_latest: bool) -> None:
    """Like `require_online`, for a stream. An upgrade runs the latest version, so it sets `is_latest`."""
    with checked_project(context, saved_cache(context)) as project:
        if (file := project.streams.get(name)) is None:
            return
        refuse_problems(project, (), [name])
    inventory = context.client.get("/inventory", space=project.space.name)
    published, settings = inventory["streams"].get(name), project.cache.space
    digest = published and published["latest" if is_latest else "online"]
    paths = [file.path] if not published or (digest and file.definition and digest != file.definition.digest) else []
    if settings != inventory["space"] and not (context.server and _differ_only_in_root(settings, inventory["space"])):
        paths += [SPACE_FILE] if inventory["space"] else []
    if paths:
        raise InputError(
            f"these files, or those that they name, differ from what would run: {_abbreviate(paths)}\n"
            "Add --apply to publish them first, or --as-online to run what the server has."
        )


def _differ_only_in_root(own: Record, applied: Record | None) -> bool:
    """Whether the two spaces differ only in the project's folder, which a developer's `apply` may leave unchanged."""
    from dawnline.model.definitions.space import Space

    return applied is not None and Space(**own).rooted_at(applied.get("root")) == Space(**applied)


def _current_cache(context: CliContext) -> ParseCache:
    before = saved_cache(context)
    if before and before.is_current():
        return before
    from dawnline.project.problems import ProjectError

    try:
        with checked_project(context, before) as project:
            if project.load_problems:
                raise ProjectError(project.load_problems)
            return project.cache
    except InputError as error:
        raise InputError(f"{error}\nFix the files, or add --as-online to run what is online.") from None
