"""The tables that one parsed statement reads and writes."""

import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.optimizer.simplify import always_true, simplify

from dawnline.sql.lineage.effects import How

# DuckDB reads a file that is named where a table would be.
_FILE = re.compile(r".*(/.*|\.(csv|tsv|parquet|json|jsonl|ndjson|xlsx|gz|zst))", re.IGNORECASE | re.DOTALL)
_RELATIONS = ("TABLE", "VIEW")

Target = tuple[exp.Table, How | None]
"""`How` is None if the statement writes no rows, as when it creates an empty table."""


def targets(tree: exp.Expr) -> list[Target]:
    """Any part of a statement may write, as in `WITH moved AS (DELETE FROM ...)`."""
    found = ((_table(target), how) for node in tree.walk() for target, how in _targets(node))
    return [(table, how) for table, how in found if table is not None and _is_named(table)]


def sources(tree: exp.Expr, written: list[Target]) -> list[exp.Table]:
    if isinstance(tree, exp.Alter | exp.Drop):
        return [tree.this] if tree.find(exp.AlterRename) and isinstance(tree.this, exp.Table) else []
    others = {id(table) for table, _ in written}
    return [
        table
        for table in tree.find_all(exp.Table, bfs=False)
        if id(table) not in others and _is_named(table) and not _is_cte(table)
        if not table.find_ancestor(exp.Reference, exp.LikeProperty, exp.Lock) and table.arg_key != "tables"
    ]


def is_temporary(table: exp.Table) -> bool:
    """Whether this node creates a temporary table."""
    maker = table.find_ancestor(exp.Into, exp.Create)
    return maker is not None and bool(maker.args.get("temporary") or maker.find(exp.TemporaryProperty))


def is_total(tree: exp.Expr) -> bool:
    """Whether its outermost query gives one row of aggregates."""
    select = next((each for each in tree.find_all(exp.Select) if each.args.get("from_")), None)
    if select is None or select.args.get("group"):
        return False
    functions = (function for column in select.expressions for function in column.find_all(exp.AggFunc))
    return any(each.parent_select is select and not each.find_ancestor(exp.Window) for each in functions)


def _targets(node: exp.Expr) -> Iterator[tuple[exp.Expr | None, How | None]]:
    args = node.args
    match node:
        case exp.Insert() | exp.LoadData():
            yield node.this, _inserting(node)
        case exp.Merge() | exp.Update():
            yield node.this, "merge"
        case exp.Into():
            yield node.this, "overwrite"
        case exp.Delete():
            for table in _deleted_from(node):
                yield table, "delete" if _filters(args.get("where")) or args.get("tables") else "empty"
        case exp.TruncateTable():
            yield from ((table, "delete" if node.find(exp.Partition) else "empty") for table in node.expressions)
        case exp.Drop() if node.kind in _RELATIONS:
            yield from ((table, "empty") for table in args.get("tables") or ())
        case exp.Create() if node.kind in _RELATIONS:
            yield node.this, _creating(node)
        case exp.Copy() if args.get("kind"):
            yield node.this, "append"
        case exp.AlterRename():
            yield node.this, "overwrite"
        case exp.Alter() if node.find(exp.DropPartition):
            yield node.this, "delete"


def _filters(where: exp.Where | None) -> bool:
    """Whether the clause can exclude rows. `WHERE 1 = 1` cannot."""
    return where is not None and bool(
        where.find(exp.Column, exp.Select) or not always_true(simplify(where.this.copy()))
    )


def _inserting(node: exp.Expr) -> How:
    args = node.args
    if args.get("overwrite"):
        return "replace" if args.get("partition") or (node.this and node.this.find(exp.Partition)) else "overwrite"
    return "merge" if any(args.get(key) for key in ("conflict", "alternative", "ignore", "where")) else "append"


def _creating(node: exp.Create) -> How | None:
    if node.expression is None:
        return "empty" if node.args.get("replace") else None
    return "merge" if node.args.get("exists") else "overwrite"


def _deleted_from(node: exp.Delete) -> list[exp.Expr]:
    """Returns the tables that lose rows. MySQL's `DELETE a FROM t AS a JOIN ...` names them by their aliases."""
    named = {table.name for table in node.args.get("tables") or ()}
    if not named or not node.this:
        return [node.this] if node.this else node.args.get("tables") or []
    return [table for table in node.this.find_all(exp.Table) if table.alias_or_name in named]


def _table(target: exp.Expr | None) -> exp.Table | None:
    table = target.this if isinstance(target, exp.Schema) else target
    return table if isinstance(table, exp.Table) else None


def _is_named(table: exp.Table) -> bool:
    """Whether the node names a table, and not a table function or a file."""
    return isinstance(table.this, exp.Identifier) and not _FILE.fullmatch(table.name)


def _is_cte(table: exp.Table) -> bool:
    """A name in a WITH clause hides a table in the later clauses, and in its own clause only if it is recursive."""
    if table.db:
        return False
    child: exp.Expr = table
    while (parent := child.parent) is not None:
        if isinstance(parent, exp.With):
            visible = parent.expressions if parent.recursive else parent.expressions[: child.index]
        else:
            clause = parent.args.get("with_")
            visible = clause.expressions if clause is not None and clause is not child else []
        if any(cte.alias.lower() == table.name.lower() for cte in visible):
            return True
        child = parent
    return False
