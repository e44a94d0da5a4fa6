"""Finds text that looks like a date macro or a parameter but is not filled in: in values, shell and Python."""

import ast
import re
import warnings
from bisect import bisect_right
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from dawnline.errors import did_you_mean
from dawnline.messages import Message
from dawnline.model.dates.macros.builtin_names import BARE_NAMES, SYSTEM_NAMES
from dawnline.model.dates.macros.expansion import Reference, find_references
from dawnline.model.dates.macros.expressions import FUNCTION_NAMES
from dawnline.model.params.shell_regions import ShellRegion, find_regions, region_at

Place = Literal["value", "setting", "name", "script", "shell", "python", "sql"]
Unfilled = tuple[int, str]
"""An offset in a text, and the message about what stands there."""

_FUNCTION = re.compile(r"(\w+) *\(")
_BRACED_NAME = re.compile(r"\$\{[\w.]+\}")
_TEMPLATE = re.compile(r"\{\{ *(?:params\.)?(?P<name>[\w.]+)[^{}\n]{0,120}\}\}")
_AIRFLOW_DATES = re.compile(r"(\w+_)?[dt]s(_nodash)?|(logical|execution)_date.*|data_interval_.*|macros\..*")

_EXPANDING_COMMANDS = re.compile(
    r"\b((ba|da|k|s|z)?sh|su|trap|alias|watch|parallel|flock|[gm]?awk|perl|php|jq|sed|[ef]?grep|hive(var|conf))\b"
)
"""Commands that give `$name` a meaning of their own, or that search for it."""
_EXPANDING_LATER = re.compile(r"\b(eval|envsubst)\b")
_TEMPLATING = re.compile(r"jinja|j2|\b(sed|dbt|ansible|helm|airflow)\b", re.IGNORECASE)
"""A script with these may fill in `{{ name }}` itself."""
_SED_REPLACEMENT = re.compile(r"(?<![a-zA-Z])s([/|#@,])(?:\\.|(?!\1)[^\\])*\1(?:\\.|(?!\1)[^\\])*$")
"""The text before a place in the second half of `s/…/…/`, which sed writes out as it is."""
_LONGEST_LINE = 500
_SOURCING = re.compile(r"(?:^|[;&])[ \t]*(source|\.)[ \t]", re.MULTILINE)
_WORD = re.compile(r"(?<![\w${\[(-])\w+")

_EXPANDING_FUNCTIONS = frozenset(
    {"Template", "expandvars", "system", "popen", "getoutput", "getstatusoutput", "create_subprocess_shell"}
    | {"format", "format_map", "replace", "sub"}
)
"""Functions that give `$name` a meaning: they run a shell, or fill in a template of the script's own."""
_SQL_FUNCTIONS = frozenset({"execute", "executemany", "sql", "query"})
"""When these functions get values with the statement, `$name` is a parameter of the database driver."""


class JinjaField(NamedTuple):
    """Such as `{{ ds }}`, which Airflow would fill in."""

    start: int
    text: str
    name: str
    """The parameter or system name to use in its place."""

    def refusal(self, place: Place, spelling: str, literal: str | None = None) -> Unfilled:
        where = Message(f"params.place_{place}")
        message = Message("params.jinja_field", text=self.text, place=where, spelling=spelling % self.name)
        return self.start, message + (Message("params.or_literal", literal=literal) if literal else "")


def jinja_fields(text: str, declared: Collection[str]) -> Iterator[JinjaField]:
    for match in _TEMPLATE.finditer(text):
        if match["name"] in declared or match["name"] in SYSTEM_NAMES:
            yield JinjaField(match.start(), match[0], match["name"])
        elif _AIRFLOW_DATES.fullmatch(match["name"]):
            yield JinjaField(match.start(), match[0], "bizdate_iso")


def unfilled_in_value(text: str, declared: Collection[str]) -> Iterator[Unfilled]:
    for each in find_references(text, declared):
        if each.is_escaped or each.is_filled_in_values:
            continue
        if each.name and each.name in declared:
            yield each.start, uses_parameter(each.name, each.text)
        else:
            yield each.start, not_filled(each, "value")


def uses_parameter(name: str, written: str) -> str:
    return Message("params.uses_parameter", name=name, written=written)


def unfilled_in_argument(text: str, declared: Collection[str]) -> Iterator[Unfilled]:
    """An unknown `${name}` is left to the check of names."""
    for each in find_references(text, declared):
        is_variable = each.form == "bare" and each.name is not None and each.name.isascii()
        if not (each.is_escaped or each.is_filled_in_values or is_variable or _BRACED_NAME.fullmatch(each.text)):
            yield each.start, not_filled(each, "setting")


def not_filled(reference: Reference, place: Place, spelling: str = "${%s}", literal: str | None = None) -> str:
    """`spelling` is how that place refers to a name, with `%s` for the name. `literal` is how it keeps this text."""
    text, where, literal = reference.text, Message(f"params.place_{place}"), literal or f"${reference.text}"
    if name := reference.name or next((each for each in BARE_NAMES if reference.body.lower().startswith(each)), None):
        return Message("params.name_not_filled", text=text, place=where, spelling=spelling % name, literal=literal)
    if reference.form != "square":
        return Message("params.date_not_filled", text=text, place=where, literal=literal)
    unknown = (called for called in _FUNCTION.findall(reference.body) if called.lower() not in FUNCTION_NAMES)
    if hint := did_you_mean(next(unknown, ""), FUNCTION_NAMES):
        return Message("params.unknown_function", text=text, hint=hint, literal=literal)
    return Message("params.not_a_macro", text=text, literal=literal)


def unfilled_in_shell(text: str, declared: Collection[str]) -> Iterator[Unfilled]:
    suspects = [each for each in find_references(text, declared) if not (each.is_escaped or each.is_macro)]
    fields = [] if _TEMPLATING.search(text) else list(jinja_fields(text, declared))
    if not (suspects or fields):
        return
    regions = find_regions(text)
    for field in fields:
        region = region_at(regions, field.start)
        if not (region and (region.kind == "comment" or _EXPANDING_COMMANDS.search(region.command))):
            yield field.refusal("script", '"${%s}"', f"'{{''{field.text[1:]}'")
    words = set(_WORD.findall(text))
    is_sourcing, expands_later = _SOURCING.search(text), _EXPANDING_LATER.search(text)
    for each in suspects:
        region = region_at(regions, each.start)
        if (region and region.kind == "comment") or text[each.start - 1 : each.start] == "\\":
            continue
        if each.name is None:
            variable = re.split(r"\W", each.body.strip())[0]
            is_variable = variable in words or (is_sourcing and variable == each.body)
            if each.form != "bare" and each.has_date_fields and not is_variable:
                is_square = each.text.startswith("$[")
                yield (
                    each.start,
                    not_filled(each, "shell") if is_square else Message("params.shell_date", text=each.text),
                )
        elif region and not expands_later and _is_quoted_variable(each, region, text):
            code = "params.text_in_single_quotes" if region.kind == "single quotes" else "params.text_in_quoted_heredoc"
            yield each.start, Message(code, text=each.text, rest=each.text[1:])
        elif each.form == "braced" and re.fullmatch(r"[\w.]+ *[-+] *[0-9]+", each.body) and each.name not in declared:
            yield each.start, Message("params.shell_arithmetic", text=each.text, name=each.name)


def _is_quoted_variable(reference: Reference, region: ShellRegion, text: str) -> bool:
    is_variable = reference.form in ("bare", "braced") and "." not in reference.body
    if not is_variable or region.kind not in ("single quotes", "quoted heredoc"):
        return False
    commands = {match[0] for match in _EXPANDING_COMMANDS.finditer(region.command)}
    line = text[region.start : reference.start].rpartition("\n")[2][-_LONGEST_LINE:]
    return not commands or (commands == {"sed"} and _SED_REPLACEMENT.search(line) is not None)


def unfilled_in_python(text: str, declared: Collection[str]) -> Iterator[Unfilled]:
    found = (each for each in find_references(text, declared) if not (each.is_escaped or each.is_macro))
    # A dotted system name in braces is filled in.
    suspects = [each for each in found if not (each.form == "braced" and each.name == each.body and "." in each.body)]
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
            yield each.start, not_filled(each, "python", spelling, literal)


def _strings_by_line(text: str) -> dict[int, list[tuple[str, bool]]] | None:
    """Finds the strings with a `$`, and whether the script expands each. None if the script cannot be parsed."""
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
        name in _EXPANDING_FUNCTIONS
        or (name in _SQL_FUNCTIONS and len(call.args) + len(call.keywords) > 1)
        or any(keyword.arg == "shell" for keyword in call.keywords)
        or any(isinstance(word, ast.Constant) and str(word.value).endswith("sh") for word in words)
    )
