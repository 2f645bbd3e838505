"""From another library's filter to one of ours that keeps at least the same rows.

The library then evaluates its own filter on what is left, so the answer is always its own. Whatever it might read
differently from us, such as a comparison across types, is simply not pushed down.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa

from ._native import Filter


@dataclass
class Junction:
    """The AND or the OR of some conditions."""

    is_and: bool
    terms: list[Condition]


@dataclass
class Not:
    """The negation of a condition."""

    term: Condition


@dataclass
class Test:
    """A comparison such as `<=`, or `in`, `null` or `like`, between a column and some values."""

    path: list[str]
    operator: str
    values: pa.Array | None = None


Condition = Junction | Not | Test | None
"""`None` is a condition that we do not understand."""

_SWAPPED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def comparison(left: object, operator: str, right: object) -> Condition:
    """Compares two operands, if one is a column's path and the other an array of one value."""
    if isinstance(left, list) and isinstance(right, pa.Array):
        return Test(left, operator, right)
    if isinstance(left, pa.Array) and isinstance(right, list):
        return Test(right, _SWAPPED[operator], left)
    return None


def like(path: list[str], template: str, text: str) -> Test:
    """Matches a pattern such as `{}%`, with `text` standing for itself in place of the braces."""
    escaped = text.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_")
    return Test(path, "like", pa.array([template.format(escaped)]))


def superset(condition: Condition, schema: pa.Schema, *, negated: bool = False) -> Filter | None:
    """Keeps every row for which `condition` is true, or false if `negated`. `None` keeps all rows."""
    match condition:
        case Not(term):
            return superset(term, schema, negated=not negated)
        case Junction(is_and, terms):
            parts = [part for term in terms if (part := superset(term, schema, negated=negated)) is not None]
            if is_and != negated:
                return reduce(Filter.__and__, parts) if parts else None
            return reduce(Filter.__or__, parts) if len(parts) == len(terms) else None
        case Test() if (column := _column_type(schema, condition.path)) is not None:
            return _test_superset(condition, column, negated=negated)
    return None


def _test_superset(test: Test, column: pa.DataType, *, negated: bool) -> Filter | None:
    path, operator, values = test.path, test.operator, test.values
    if pa.types.is_dictionary(column) and operator in ("=", "<>", "in"):
        # Categories may have an order of their own, so only equality is the same everywhere.
        column = column.value_type
    if _family(column) is None:
        return None
    if values is None:
        return ~Filter.is_null(path) if negated else Filter.is_null(path)
    if not _comparable(column, values):
        return None
    if operator == "in":
        # A set may tell the two zeros apart, and a null may count as inside it or as outside.
        if pa.types.is_floating(column):
            return None
        inside = Filter.is_in(path, values.drop_null())
        kept = ~inside if negated else inside
        return kept | Filter.is_null(path) if negated or values.null_count else kept
    if values.null_count:
        return None
    kept = Filter.like(path, values[0].as_py()) if operator == "like" else Filter.compare(path, operator, values)
    if negated and pa.types.is_floating(column):
        # We put NaN above every number. For pyarrow it is not, and so `~(x > 1)` holds.
        return ~kept | Filter.compare(path, "=", pa.array([math.nan]))
    return ~kept if negated else kept


def _column_type(schema: pa.Schema, path: list[str]) -> pa.DataType | None:
    parent = schema
    for name in path:
        if not isinstance(parent, pa.Schema | pa.StructType) or (index := parent.get_field_index(name)) < 0:
            return None
        parent = parent.field(index).type
    return parent


def _comparable(column: pa.DataType, values: pa.Array) -> bool:
    """Whether every library compares these values with the column by their exact value."""
    if pa.types.is_floating(column) and _family(values.type) in ("float", "integer"):
        # We round a value to the column's type, where others widen the column.
        numbers = values.drop_null().to_pylist()
        return bool(numbers == pa.array(map(float, numbers), pa.float64()).cast(column, safe=False).to_pylist())
    if _family(column) != _family(values.type):
        return False
    # A library may round a timestamp to the column's unit.
    return not pa.types.is_timestamp(column) or values.cast(column, safe=False).cast(values.type, safe=False) == values


def _family(kind: pa.DataType) -> object:
    """Equal for types that differ only in width or layout; `None` for types that are never pushed down."""
    types = pa.types
    if types.is_timestamp(kind):
        return "timestamp", kind.tz is None
    if types.is_temporal(kind) and not types.is_interval(kind):
        return kind
    families = {
        "boolean": types.is_boolean(kind),
        "integer": types.is_integer(kind),
        "float": types.is_floating(kind),
        "decimal": types.is_decimal(kind),
        "text": types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind),
        "binary": types.is_binary(kind) or types.is_large_binary(kind) or types.is_binary_view(kind),
    }
    return next((name for name, matches in families.items() if matches), None)
