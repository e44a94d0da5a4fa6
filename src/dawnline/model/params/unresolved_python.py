"""Finds the strings of a Python script that look as if Dawnline filled them in, as other schedulers would."""

import ast
import re
import warnings
from bisect import bisect_right
from collections.abc import Collection, Iterator

from dawnline.model.dates.macros.expansion import Reference, find_references
from dawnline.model.params.unresolved import Unfilled, not_filled

_EXPANDING = frozenset(
    {"Template", "expandvars", "system", "popen", "getoutput", "getstatusoutput", "create_subprocess_shell"}
    | {"format", "format_map", "replace", "sub"}
)
"""Functions that give `$name` a meaning: they run a shell, or fill in a template of the script's own."""
_BINDING = frozenset({"execute", "executemany", "sql", "query"})
"""With values beside the statement, `$name` is a parameter of the database driver."""


def unfilled_in_python(text: str, declared: Collection[str]) -> Iterator[Unfilled]:
    suspects = [each for each in find_references(text, declared) if _is_left_as_text(each)]
    if not suspects:
        return
    starts = [0, *(match.end() for match in re.finditer("\n", text))]
    strings = _strings_by_line(text)
    for each in suspects:
        line = bisect_right(starts, each.start)
        if strings is None:
            is_plain = "#" not in text[starts[line - 1] : each.start]
        else:
            is_plain = any(
                each.text in string and not (is_expanded and each.name) for string, is_expanded in strings.get(line, ())
            )
        if is_plain:
            literal = None if each.text.startswith("$[") and each.name is None else f'"$" + "{each.text[1:]}"'
            spelling = "${%s}" if "." in (each.name or "") else 'os.environ["%s"]'
            yield each.start, not_filled(each, "Python", spelling, literal)


def _is_left_as_text(reference: Reference) -> bool:
    is_dotted_name = reference.form == "braced" and reference.name == reference.body and "." in reference.body
    return not (reference.is_escaped or reference.is_macro or is_dotted_name)


def _strings_by_line(text: str) -> dict[int, list[tuple[str, bool]]] | None:
    """Those with a `$`, each with whether the script expands it. None if this Python cannot parse the script."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    expanded = {part for node in nodes if isinstance(node, ast.Call) and _expands(node) for part in ast.walk(node)}
    names = {node.id for node in expanded if isinstance(node, ast.Name)}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(isinstance(target, ast.Name) and target.id in names for target in targets):
                expanded.update(ast.walk(node))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings: dict[int, list[tuple[str, bool]]] = {}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            for line in range(node.lineno, (node.end_lineno or node.lineno) + 1) if "$" in node.value else ():
                strings.setdefault(line, []).append((node.value, node in expanded))
    return strings


def _expands(call: ast.Call) -> bool:
    name = call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")
    words = call.args[0].elts if call.args and isinstance(call.args[0], ast.List | ast.Tuple) else ()
    return (
        name in _EXPANDING
        or (name in _BINDING and len(call.args) + len(call.keywords) > 1)
        or any(keyword.arg == "shell" for keyword in call.keywords)
        or any(isinstance(word, ast.Constant) and str(word.value).endswith("sh") for word in words)
    )
