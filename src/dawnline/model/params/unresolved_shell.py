"""Finds what looks like a date macro or a parameter in a shell script, and neither Dawnline nor the shell fills in."""

import re
from collections.abc import Collection, Iterator

from dawnline.model.dates.macros.expansion import Reference, find_references
from dawnline.model.params.shell_regions import ShellRegion, find_regions, region_at
from dawnline.model.params.unresolved import Unfilled, jinja_fields, not_filled

_EXPANDING = re.compile(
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


def unfilled_in_shell(text: str, declared: Collection[str]) -> Iterator[Unfilled]:
    suspects = [each for each in find_references(text, declared) if not (each.is_escaped or each.is_macro)]
    fields = [] if _TEMPLATING.search(text) else list(jinja_fields(text, declared))
    if not (suspects or fields):
        return
    regions = find_regions(text)
    for field in fields:
        region = region_at(regions, field.start)
        if not (region and (region.kind == "comment" or _EXPANDING.search(region.command))):
            yield field.refusal("a script", '"${%s}"', f"'{{''{field.text[1:]}'")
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
                yield each.start, _not_a_macro(each)
        elif region and _is_variable(each) and not expands_later and _is_literal(region, text[: each.start]):
            yield each.start, _not_expanded(each, region)
        elif each.form == "braced" and re.fullmatch(r"[\w.]+ *[-+] *[0-9]+", each.body) and each.name not in declared:
            remedy = f"write a date macro such as $[yyyyMMdd-1], or ${{{each.name}}} for the value itself"
            yield each.start, f"the shell does not add or subtract in {each.text}; {remedy}"


def _is_variable(reference: Reference) -> bool:
    return reference.form in ("bare", "braced") and "." not in reference.body


def _is_literal(region: ShellRegion, before: str) -> bool:
    if region.kind not in ("single quotes", "quoted heredoc"):
        return False
    commands = {match[0] for match in _EXPANDING.finditer(region.command)}
    line = before[region.start :].rpartition("\n")[2][-_LONGEST_LINE:]
    return not commands or (commands == {"sed"} and _SED_REPLACEMENT.search(line) is not None)


def _not_a_macro(reference: Reference) -> str:
    if reference.text.startswith("$["):
        return not_filled(reference, "shell", "${%s}")
    remedy = f"write a date macro such as $[yyyy-MM-dd-1], set that variable, or write \\{reference.text} for the text"
    return f"the shell would take {reference.text} for a variable or a command, not for a date; {remedy}"


def _not_expanded(reference: Reference, region: ShellRegion) -> str:
    if region.kind == "single quotes":
        remedy = f"use double quotes for the value, or write '$''{reference.text[1:]}' for the text itself"
        return f"{reference.text} would stay as text between single quotes; {remedy}"
    remedy = f"remove those quotes, and then write \\{reference.text} where you want the text itself"
    return f"{reference.text} would stay as text in a here-document whose end word has quotes; {remedy}"
