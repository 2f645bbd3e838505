"""A Polars source."""

from __future__ import annotations

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ._pushdown import Condition, Junction, Not, Test, comparison, like, superset

if TYPE_CHECKING:
    import polars as pl

    from ._file import File

_COMPARISONS = {"Eq": "=", "NotEq": "<>", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_BETWEEN = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}
_UNITS = {"Milliseconds": "ms", "Microseconds": "us", "Nanoseconds": "ns"}
_VIEWS = {
    **dict.fromkeys([pa.string().id, pa.large_string().id], pa.string_view()),
    **dict.fromkeys([pa.binary().id, pa.large_binary().id], pa.binary_view()),
}
_PLAIN_TYPES = {
    **{f"{sign}Int{bits}": f"{sign.lower()}int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)},
    **{"Float32": "float32", "Float64": "float64", "Boolean": "bool", "String": "string", "Date": "date32"},
}


def lazy_frame(file: File) -> pl.LazyFrame:
    """Every row of `file`, read when and as far as Polars asks."""
    import polars as pl
    from polars.io.plugins import register_io_source

    # Polars keeps text as views, so decoding to them spares it a conversion.
    schema = pa.schema(field.with_type(_VIEWS.get(field.type.id, field.type)) for field in file.schema)

    def read(
        columns: list[str] | None, predicate: pl.Expr | None, first_rows: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        needed, pushed = columns, None
        if predicate is not None:
            needed = None if columns is None else list(dict.fromkeys(columns + predicate.meta.root_names()))
            # Polars counts `first_rows` before the predicate.
            pushed = superset(_analyse(predicate), file.schema) if first_rows is None else None
        for batch in file._dataset().scan(needed, pushed, first_rows, schema):
            frame = pl.DataFrame(batch) if batch.num_columns else pl.DataFrame(height=batch.num_rows)
            if predicate is not None:
                frame = frame.filter(predicate)
            yield frame if columns is None or columns == frame.columns else frame.select(columns)

    return register_io_source(read, schema=pl.DataFrame(pa.Table.from_batches([], schema)).schema)


def _analyse(predicate: pl.Expr) -> Condition:
    import polars as pl

    try:
        return _condition(json.loads(predicate.meta.serialize(format="json")))
    except (pl.exceptions.PolarsError, RecursionError):  # It calls a Python function, for example.
        return None


def _condition(node: object) -> Condition:
    """Reads the JSON form of an expression. Polars may change it, and whatever no longer matches is not pushed down."""
    match node:
        case {"BinaryExpr": {"left": left, "op": "And" | "Or" | "LogicalAnd" | "LogicalOr" as name, "right": right}}:
            return Junction(name.endswith("And"), [_condition(left), _condition(right)])
        case {"BinaryExpr": {"left": left, "op": str(name), "right": right}} if name in _COMPARISONS:
            return comparison(_operand(left), _COMPARISONS[name], _operand(right))
        case {"Function": {"function": {"Boolean": "Not"}, "input": [term]}}:
            return Not(_condition(term))
        case {"Function": {"function": function, "input": [column, *others]}} if path := _path(column):
            return _function(function, path, [_operand(other) for other in others])
    return Test(path, "=", pa.array([True])) if (path := _path(node)) else None


def _function(function: object, path: list[str], arguments: list[Any]) -> Condition:
    match function, arguments:
        case {"Boolean": "IsNull"}, []:
            return Test(path, "null")
        case {"Boolean": "IsNotNull"}, []:
            return Not(Test(path, "null"))
        case {"Boolean": {"IsBetween": {"closed": str(closed)}}}, [_, _] if closed in _BETWEEN:
            return Junction(True, [comparison(path, *end) for end in zip(_BETWEEN[closed], arguments, strict=True)])
        case {"Boolean": {"IsIn": _}}, [pa.LargeListArray() as values]:
            return Test(path, "in", values.values)
        case {"StringExpr": "StartsWith" | "EndsWith" as name}, [pa.StringArray() as text]:
            return like(path, "{}%" if name == "StartsWith" else "%{}", text[0].as_py())
        case {"StringExpr": {"Contains": {"literal": True}}}, [pa.StringArray() as text]:
            return like(path, "%{}%", text[0].as_py())
    return None


def _path(node: object) -> list[str] | None:
    match node:
        case {"Column": str(name)}:
            return [name]
        case {"Function": {"function": {"StructExpr": {"FieldByName": str(name)}}, "input": [parent]}}:
            return [*path, name] if (path := _path(parent)) else None
    return None


def _operand(node: object) -> list[str] | pa.Array | None:
    match node:
        case {"Literal": {"Scalar": {"Datetime": [int(ticks), str(unit), zone]}}} if unit in _UNITS:
            return pa.array([ticks], pa.timestamp(_UNITS[unit], zone and "UTC"))
        case {"Literal": {"Scalar": {"Decimal": [int(digits), _, int(scale)]}}}:
            return pa.array([Decimal(f"{digits}e{-scale}")])
        case {"Literal": {"Scalar": {"List": list(stream)}}}:
            values = pa.ipc.open_stream(bytes(stream)).read_all().column(0).combine_chunks()
            # pyarrow cannot drop the nulls of views.
            values = values.cast(pa.large_string()) if pa.types.is_string_view(values.type) else values
            return pa.LargeListArray.from_arrays([0, len(values)], values)
        case {"Literal": {"Scalar": dict(scalar)}}:
            # JSON has null for a float that is not finite.
            known = ((name, value) for name, value in scalar.items() if name in _PLAIN_TYPES and value is not None)
            return next((pa.array([value], pa.type_for_alias(_PLAIN_TYPES[name])) for name, value in known), None)
    return _path(node)
