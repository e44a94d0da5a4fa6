"""One dialect into another, by sqlglot. What it knows that it cannot translate is refused."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ErrorLevel, ParseError, UnsupportedError
from sqlglot.generator import Generator
from sqlglot.generators.duckdb import DuckDBGenerator
from sqlglot.parser import Parser

from dawnline.errors import InputError
from dawnline.model.fields import quote
from dawnline.sql.tokens.tokenizer import OWN_DIALECT, tokenize

# It warns on standard error of each statement that it cannot parse, all of which are refused here.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def translate(text: str, dialect: str, own: str) -> str:
    tree = parse(text, dialect, Dialect.get_or_raise(dialect).parser_class)
    if own != OWN_DIALECT:
        return generate(tree, Dialect.get_or_raise(own).generator_class, own)
    with _refusing():
        # sqlglot keeps a division whole only where it can see that both sides are integers. `//` looks as it runs.
        for division in reversed(list(tree.find_all(exp.Div))):
            if division.args.get("typed") and not division.find(exp.Interval):
                division.replace(exp.IntDiv(this=division.this, expression=division.expression))
    return generate(tree, DuckDBGenerator)


def parse(text: str, dialect: str, parser_class: type[Parser]) -> exp.Expr:
    with _refusing():
        trees = parser_class(dialect=dialect).parse(tokenize(text, dialect), text)
    if len(trees) != 1 or trees[0] is None or trees[0].find(exp.Command):
        raise InputError(f"this kind of {dialect} statement has no translation for this database")
    return trees[0]


def generate(tree: exp.Expr, generator_class: type[Generator], own: str = OWN_DIALECT) -> str:
    with _refusing():
        generator = generator_class(dialect=own, unsupported_level=ErrorLevel.RAISE, comments=False)
        return generator.generate(tree)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ParseError as error:
        detail = error.errors[0] if error.errors else {}
        place = f", at {quote(detail['highlight'] + detail['end_context'])}" if detail.get("highlight") else ""
        raise InputError(f"it cannot be parsed{place}: {detail.get('description', error)}") from None
    except UnsupportedError as error:
        raise InputError(f"it has no translation for this database: {error}") from None
    except RecursionError:
        raise InputError("it is nested too deeply to translate; move a part into a WITH clause") from None
    except Exception as error:
        # Such as a function without its arguments, on which sqlglot trips in any number of ways.
        raise InputError(f"it cannot be translated ({error!r}); check the arguments of its functions") from None
