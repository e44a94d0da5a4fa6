"""Updates the drafts that refer to a workflow or a task when it is renamed."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.publishing.drafts import FileEdit
from dawnline.errors import InputError
from dawnline.project.editing.renames import Document, entries, listed
from dawnline.project.root import WORKFLOWS_FOLDER, name_in
from dawnline.project.yaml.nodes import SourceFile
from dawnline.project.yaml.patch import Plain, read_plain, rewrite
from dawnline.store.queries import workflow_lists
from dawnline.store.scheduler.drafts import read_contents


def names_of(context: ReadContext, space: str, path: str, workflow: Document) -> set[str]:
    """Returns the current and former names of the workflow at `path`, except those that another draft has."""
    names = {name_in(WORKFLOWS_FOLDER, path), *former_names(workflow)}
    others = {name_in(WORKFLOWS_FOLDER, each) for each in _workflow_paths(context, space) if each != path}
    return {name for name in names - others if name}


def former_names(definition: Plain) -> set[str]:
    return {name for name in listed(entries(definition).get("renamed_from")) if isinstance(name, str)}


def rewrite_readers(
    context: ReadContext, space: str, path: str, names: Collection[str], change: Callable[[Document], Plain]
) -> list[FileEdit]:
    """Applies `change` to the other workflows in which one of the `names` occurs.

    A draft that the caller may not edit, or that cannot be rewritten, keeps the old name. `renamed_from` covers it.
    """
    paths = [each for each in _workflow_paths(context, space) if each != path]
    paths = [each for each in paths if context.caller.may_file("developer", space, each)]
    edits = []
    for reader, digest, content in read_contents(context.connection, space, paths):
        if any(name.encode() in content for name in names):
            with suppress(InputError, UnicodeDecodeError):
                source = SourceFile(reader, content.decode())
                document = entries(read_plain(source))
                if (changed := change(document)) != document:
                    edits.append(FileEdit(reader, rewrite(source, changed).encode(), digest))
    return edits


def renamed_tasks(before: Document, after: Document, declared: Mapping[str, str]) -> dict[str, str]:
    """Maps each former task name to its new name, between two saves of a workflow.

    The canvas declares its renames. An undo or an edit of the text does not, so those are found by comparing.
    """
    old, new = entries(before.get("tasks")), entries(after.get("tasks"))
    gone, added = [name for name in old if name not in new], [name for name in new if name not in old]
    renames = {
        former: name
        for name in added
        for former in gone
        if former in former_names(new[name]) or former_names(old[former]) & {name, *former_names(new[name])}
    }
    if len(gone) == len(added) == 1 and old[gone[0]] == new[added[0]]:
        renames[gone[0]] = added[0]
    for former, name in declared.items():
        if former in old and name in new and (name in added or name in declared):
            renames[former] = name
    earlier = {each: name for former, name in renames.items() for each in former_names(old[former]) if each not in old}
    return earlier | renames


def _workflow_paths(context: ReadContext, space: str) -> list[str]:
    rows = workflow_lists.draft_hashes(context.connection, space, f"{WORKFLOWS_FOLDER}/")
    return [path for path, digest, _ in rows if digest and name_in(WORKFLOWS_FOLDER, path)]
