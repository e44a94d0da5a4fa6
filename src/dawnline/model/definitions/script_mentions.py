"""Finds the data files and the tables that the text of a script names.

What a script really reads and writes is not known. These are guesses, from the usual ways of writing it.
"""

import re
from collections.abc import Iterator
from typing import Literal

from dawnline.model.definitions.task import Task

FileUse = Literal["read", "append", "overwrite"]

_SUFFIX = r"\.(?:csv|tsv|txt|dat|parquet|orc|avro|json|jsonl|ndjson|xml|xlsx?|pkl|sql|tmp|gz|zst|zip|tar)"
_WORD = re.compile(r"[^\s'\"(),;<>|&=]+")
_FIXED_PATH = re.compile(rf"[^$*%{{}}:]+{_SUFFIX}", re.IGNORECASE)
_CONTEXT = 200
"""How many characters before and after a path are looked at."""
_PATH = "\0"
"""Stands for the path in the patterns below."""
_APPENDS = re.compile(rf"(?:>>|\btee +-a) *{_PATH}|\bopen\({_PATH}, *(?:mode=)?a")
_OVERWRITES = re.compile(
    rf"(?:(?<![-=2])>\|?| -o| --out(?:put)?(?:-document)?=?|\btee) *{_PATH}"
    rf"|\b(?:cp|mv) [^\n;&|]+ {_PATH} *(?:$|[\n;&|)])"
    rf"|\bopen\({_PATH}, *(?:mode=)?w|\bPath\({_PATH}\)\.write_"
    rf"|\b(?:to_|write_|save)\w*\((?:\w+, *)?{_PATH}(?!.*\bmode=a)"
    rf"|\b(?:copy\w*|move|rename|urlretrieve)\(.+, *{_PATH}\)"
    rf"|(?:(?:\)|\bcopy\s+\S+\s)\s*to|\boutfile)\s+{_PATH}",
    re.IGNORECASE,
)
_VARIABLE_FOLDER = re.compile(r"\bcd\s+\S*\$|\bchdir\(")
_TABLE = re.compile(
    r"(?:\b(?:from|join)\s+|table[\s=(]+)(?:[\"'`]?\w+[\"'`]?\.)*[\"'`]?(\w+)\b(?![.$]|\s+import\b)", re.IGNORECASE
)
_ANY_NAME = re.compile(rf"'file':|{_SUFFIX}\b|from|join|table", re.IGNORECASE)


def may_use_data(task: Task) -> bool:
    """A quick test. If it is false, neither lineage nor a guess finds a table or a file that the task uses."""
    return bool(task.connections or task.calls or _ANY_NAME.search(str(task.settings)))


def named_files(text: str) -> Iterator[tuple[str, FileUse]]:
    """Finds the paths that are the same for every date. A folder that the script chooses may differ by date."""
    folder_varies = _VARIABLE_FOLDER.search(text)
    for word in _WORD.finditer(text):
        if _FIXED_PATH.fullmatch(word[0]) and (word[0].startswith("/") or not folder_varies):
            start, end = word.span()
            around = text[max(0, start - _CONTEXT) : start] + _PATH + text[end : end + _CONTEXT]
            around = re.sub("['\"]", "", around)
            use: FileUse = "overwrite" if _OVERWRITES.search(around) else "read"
            yield word[0], "append" if _APPENDS.search(around) else use


def named_tables(text: str) -> set[str]:
    """In lower case, and without their schemas."""
    return {name.lower() for name in _TABLE.findall(text)}
