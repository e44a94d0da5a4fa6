"""A pipeline as Flink SQL."""

from collections.abc import Mapping

from dawnline.connectors.flink.definition import FlinkTable, Pipeline
from dawnline.errors import InputError, did_you_mean
from dawnline.model.fields import quote


def pipeline_sql(pipeline: Pipeline) -> str:
    """Its parameters are still to be filled in."""
    source, sink, mapping = pipeline.source, pipeline.sink, pipeline.mapping
    if not source.columns:
        raise InputError('the source has no "columns"; give each its type, as in {id: BIGINT, name: STRING}')
    if not sink.columns and (expression := next((each for each in mapping if each not in source.columns), None)):
        remedy = did_you_mean(expression, source.columns) or '; for an expression, give the sink its "columns"'
        raise InputError(f"the source has no column {quote(expression)}{remedy}")
    targets = [*mapping.values(), *(() if sink.columns else (name for name in source.columns if name not in mapping))]
    if twice := next((name for name in targets if targets.count(name) > 1), None):
        raise InputError(f"two columns go to the sink's {quote(twice)}; keep one")
    columns = sink.columns or {mapping.get(name, name): kind for name, kind in source.columns.items()}
    if unknown := next((name for name in targets if name not in columns), None):
        raise InputError(f"the sink has no column {quote(unknown)}{did_you_mean(unknown, columns)}")
    origins = {target: origin for origin, target in mapping.items()}
    selected = ",\n".join(f"  {_value(name, origins, source.columns)} AS {_name(name)}" for name in columns)
    condition = f"\nWHERE (\n  {pipeline.filter}\n)" if pipeline.filter else ""
    insert = f"INSERT INTO `sink`\nSELECT\n{selected}\nFROM `source`{condition}"
    return ";\n\n".join([_table("source", source, source.columns), _table("sink", sink, columns), insert]) + ";\n"


def _value(column: str, origins: Mapping[str, str], available: Mapping[str, str]) -> str:
    if column not in origins and column not in available:
        remedy = did_you_mean(column, available) or '; add it to "mapping"'
        raise InputError(f"nothing goes to the sink's column {quote(column)}{remedy}")
    origin = origins.get(column, column)
    return _name(origin) if origin in available else f"({origin})"


def _table(name: str, table: FlinkTable, columns: Mapping[str, str]) -> str:
    lines = [f"  {_name(column)} {kind}" for column, kind in columns.items()]
    if table.key:
        lines.append(f"  PRIMARY KEY ({', '.join(map(_name, table.key))}) NOT ENFORCED")
    options = {"connector": table.connector} | table.options
    settings = ",\n".join(f"  {_text(key)} = {_text(value)}" for key, value in options.items())
    return f"CREATE TEMPORARY TABLE `{name}` (\n" + ",\n".join(lines) + f"\n) WITH (\n{settings}\n)"


def _name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
