"""Each setting of a space that a publication changes, with its old and its new value."""

import json
from collections.abc import Iterator
from contextlib import suppress

from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.responses import View
from dawnline.errors import InputError
from dawnline.model.definitions.space import Space
from dawnline.project.editing.renames import entries
from dawnline.project.root import SPACE_FILE
from dawnline.project.yaml.nodes import SourceFile
from dawnline.project.yaml.patch import read_plain
from dawnline.store.scheduler.drafts import read_contents

_IN_VERSIONS = ("params", "defaults", "calendars")
"""These are stored in the workflows that use them, so only the file has them all."""
_NOT_SETTINGS = {"name", "root", "live", "params"}


class SettingChange(View):
    setting: str
    """Its keys in dawnline.yaml, with dots between them."""
    old: str | None
    """Null if it was not set."""
    new: str | None


def setting_changes(
    context: ReadContext, stored: Space | None, space: Space, file: bytes | None
) -> list[SettingChange]:
    """`file` is the new dawnline.yaml, if that changes. A new space has no changes."""
    if stored is None:
        return []
    old, new = (each.model_dump(mode="json", by_alias=True, exclude=_NOT_SETTINGS) for each in (stored, space))
    if file is not None:
        for _, _, content in read_contents(context.connection, space.name, [SPACE_FILE]):
            old, new = old | _only_in_file(content), new | _only_in_file(file)
    return list(_differences("", old, new))


def _only_in_file(content: bytes) -> dict[str, object]:
    with suppress(InputError):
        document = entries(read_plain(SourceFile(SPACE_FILE, content.decode(errors="replace"))))
        return {key: document[key] for key in _IN_VERSIONS if key in document}
    return {}


def _differences(setting: str, old: object, new: object) -> Iterator[SettingChange]:
    if old == new:
        return
    if not (isinstance(old, dict | None) and isinstance(new, dict | None)) or not (old or new):
        yield SettingChange(setting=setting, old=_shown(old), new=_shown(new))
        return
    before, after = old or {}, new or {}
    for key in before | after:
        # A mapping that comes or goes as a whole is shown by the keys that hold something.
        if (old is not None and new is not None) or before.get(key) or after.get(key):
            yield from _differences(f"{setting}.{key}" if setting else key, before.get(key), after.get(key))


def _shown(value: object) -> str | None:
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
