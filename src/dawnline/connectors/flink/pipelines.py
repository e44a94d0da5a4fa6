"""Writes a pipeline as Flink SQL."""

from collections.abc import Mapping
from functools import partial

from dawnline.connectors.flink.definition import FlinkTable, Pipeline
from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.sql.tokens.quoting import identifier, literal

_name = partial(identifier, mark="`")


def pipeline_sql(pipeline: Pipeline) -> str:
    """Returns SQL in which the parameters are not yet filled in."""
    source, sink, mapping = pipeline.source, pipeline.sink, pipeline.mapping
    if not source.columns:
        raise InputError(Message("flink.source_without_columns"))
    if not sink.columns and (expression := next((each for each in mapping if each not in source.columns), None)):
        remedy = did_you_mean(expression, source.columns) or Message("flink.expression_needs_columns")
        raise InputError(Message("flink.no_source_column", column=quote(expression)) + remedy)
    targets = [*mapping.values(), *(() if sink.columns else (name for name in source.columns if name not in mapping))]
    if twice := next((name for name in targets if targets.count(name) > 1), None):
        raise InputError(Message("flink.repeated_sink_column", column=quote(twice)))
    columns = sink.columns or {mapping.get(name, name): kind for name, kind in source.columns.items()}
    if unknown := next((name for name in targets if name not in columns), None):
        raise InputError(Message("flink.no_sink_column", column=quote(unknown)) + did_you_mean(unknown, columns))
    origins = {target: origin for origin, target in mapping.items()}
    selected = ",\n".join(f"  {_value(name, origins, source.columns)} AS {_name(name)}" for name in columns)
    condition = f"\nWHERE (\n  {pipeline.filter}\n)" if pipeline.filter else ""
    insert = f"INSERT INTO `sink`\nSELECT\n{selected}\nFROM `source`{condition}"
    return ";\n\n".join([_table("source", source, source.columns), _table("sink", sink, columns), insert]) + ";\n"


def _value(column: str, origins: Mapping[str, str], available: Mapping[str, str]) -> str:
    if column not in origins and column not in available:
        remedy = did_you_mean(column, available) or Message("flink.add_to_mapping")
        raise InputError(Message("flink.unmapped_sink_column", column=quote(column)) + remedy)
    origin = origins.get(column, column)
    return _name(origin) if origin in available else f"({origin})"


def _table(name: str, table: FlinkTable, columns: Mapping[str, str]) -> str:
    lines = [f"  {_name(column)} {kind}" for column, kind in columns.items()]
    if table.key:
        lines.append(f"  PRIMARY KEY ({', '.join(map(_name, table.key))}) NOT ENFORCED")
    options = {"connector": table.connector} | table.options
    settings = ",\n".join(f"  {literal(key)} = {literal(value)}" for key, value in options.items())
    return f"CREATE TEMPORARY TABLE `{name}` (\n" + ",\n".join(lines) + f"\n) WITH (\n{settings}\n)"
