"""Which of a source's columns goes to which of a target's, and the columns of a target that is new."""

import threading
from collections.abc import Callable, Iterable, Sequence

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.transfer.batches import ColumnMapping, RowSource, SourceColumn
from dawnline.connectors.transfer.names import find_name
from dawnline.connectors.transfer.plan import TransferPlan, WriteOptions
from dawnline.connectors.transfer.types import TargetColumn, parse_type
from dawnline.connectors.transfer.values.formats import ValueFormat
from dawnline.connectors.transfer.values.type_inference import TypeInference
from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.fields import quote

_MOST_LISTED = 12


def proposed_links(
    fields: Sequence[SourceColumn], rules: WriteOptions, log: Callable[[str], None]
) -> list[ColumnMapping]:
    """Each column that is not left out, with the name that it is to have and its own type."""
    names = [field.name for field in fields]
    renamed = {_required(name, names, "mapping"): to for name, to in rules.mapping.items()}
    ignored = {find_name(name, dict.fromkeys(names)) for name in rules.ignore}
    links = []
    for position, field in enumerate(fields):
        if field.name in ignored:
            continue
        if field.name not in renamed and find_name(field.name, renamed.values()):
            log(f'The source\'s own "{field.name}" is left out, as "mapping" fills that column from another.')
            continue
        links.append(ColumnMapping(position, field, TargetColumn(renamed.get(field.name, field.name), field.type)))
    if fields and not links:
        raise InputError(Message("sync.all_ignored"))
    _check_distinct(links)
    return links


def typed_links(
    links: Sequence[ColumnMapping], source: RowSource, rules: WriteOptions, spelling: ValueFormat, stop: threading.Event
) -> list[ColumnMapping]:
    """With the types for a new target. Where one must be guessed, all of the source is read for that."""
    names = [link.column.name for link in links]
    types = {_required(name, names, "types"): parse_type(kind) for name, kind in rules.types.items()}
    guesses = {
        link: TypeInference(link.field, spelling)
        for link in links
        if link.field.guesses and link.column.name not in types
    }
    for batch in source.batches() if guesses else ():
        if stop.is_set():
            raise StoppedError
        for link, guess in guesses.items():
            guess.see(batch.columns[link.position])
        if not any(guess.is_open for guess in guesses.values()):
            break
    types |= {link.column.name: guess.type for link, guess in guesses.items()}
    return [
        link._replace(column=TargetColumn(name, types.get(name, link.field.type)))
        for link, name in zip(links, names, strict=True)
    ]


def in_lower_case(links: Sequence[ColumnMapping], rules: WriteOptions) -> list[ColumnMapping]:
    """As PostgreSQL reads a name without quotes, so that the case of the first file's header decides nothing."""
    folded = [link.column.name.encode().lower().decode() for link in links]  # It folds only A to Z.
    return [
        link._replace(column=link.column._replace(name=name))
        if folded.count(name) == 1 and link.column.name not in rules.mapping.values()
        else link
        for link, name in zip(links, folded, strict=True)
    ]


def links_to(
    links: Sequence[ColumnMapping], columns: Sequence[TargetColumn], table: str, plan: TransferPlan
) -> list[ColumnMapping]:
    by_name = {column.name: column for column in columns}
    found = []
    for link in links:
        name = find_name(link.column.name, by_name)
        if name is None:
            raise _no_column(link, links, list(by_name), table, plan)
        found.append(link._replace(column=by_name[name]))
    _check_distinct(found)
    filled = {link.column.name for link in found}
    needed = [each.name for each in columns if not (each.nullable or each.has_default or each.name in filled)]
    if needed and plan.mode != "upsert":
        raise InputError(Message("sync.required_columns", table=table, columns=_listed(needed)))
    return found


def _no_column(
    link: ColumnMapping, links: Sequence[ColumnMapping], columns: Sequence[str], table: str, plan: TransferPlan
) -> InputError:
    filled = {find_name(each.column.name, columns) for each in links} - {None}
    free = [name for name in columns if name not in filled]
    origin, name = plan.source, quote(link.column.name)
    where = origin.file or origin.table or Message("sync.the_query")
    if link.field.line:
        code = "sync.row_of_file" if origin.file_format == "excel" else "sync.line_of_file"
        where = Message(code, number=link.field.line, file=origin.file)
    if not filled and link.field.line and origin.file_format != "jsonl" and not origin.columns:
        return InputError(
            Message("sync.no_matching_column", table=table, name=name, columns=_listed(columns), place=where)
        )
    hint = did_you_mean(link.column.name, free) or ";"
    return InputError(Message("sync.new_column", place=where, table=table, name=name, hint=hint))


def check_letter_case(links: Sequence[ColumnMapping]) -> None:
    """For a new table of a database that takes "Name" and "name" for one column."""
    seen: dict[str, str] = {}
    for link in links:
        name = link.column.name
        if (first := seen.setdefault(name.lower(), name)) != name:
            raise InputError(Message("sync.columns_differ_in_case", first=quote(first), second=quote(name)))


def key_of(links: Sequence[ColumnMapping], rules: WriteOptions) -> list[str]:
    """In the target's spelling."""
    names = [link.column.name for link in links]
    mapped = (name if find_name(name, names) else rules.mapping.get(name, name) for name in rules.key)
    return list(dict.fromkeys(_required(name, names, "key") for name in mapped))


def _required(name: str, names: Sequence[str], key: str) -> str:
    if (found := find_name(name, names)) is None:
        remedy = did_you_mean(name, names) or Message("sync.use_one_of", names=_listed(names))
        raise InputError(Message(f"sync.unknown_column_in_{key}", name=quote(name), hint=remedy))
    return found


def _check_distinct(links: Iterable[ColumnMapping]) -> None:
    seen = set()
    for link in links:
        if link.column.name in seen:
            raise InputError(Message("sync.duplicate_target_column", name=quote(link.column.name)))
        seen.add(link.column.name)


def _listed(names: Iterable[str]) -> str:
    every = list(names)
    listed = ", ".join(map(quote, every[:_MOST_LISTED]))
    return Message("sync.and_more", names=listed) if len(every) > _MOST_LISTED else listed
