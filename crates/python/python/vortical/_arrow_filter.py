"""Scanning with a pyarrow expression as the filter.

pyarrow shows an expression's structure only in its pickled form: an Arrow file whose schema metadata lists the nodes
in prefix order, and whose one row holds the literals and options.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import pyarrow as pa

from . import _native
from ._pushdown import Condition, Junction, Not, Test, comparison, like, superset

_COMPARISONS = {"equal": "=", "not_equal": "<>", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_PATTERNS = {"starts_with": "{}%", "ends_with": "%{}", "match_substring": "%{}%"}
# Few of pyarrow's kernels take views.
_WITHOUT_VIEWS = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}


@dataclass
class _Call:
    name: str
    arguments: list[_Node]
    options: pa.StructScalar | None = None


_Node: TypeAlias = _Call | list[str] | pa.Array
"""A call, a column's path or a literal."""


def scan(
    dataset: _native.Dataset,
    columns: list[str] | None,
    expression: pa.compute.Expression,
    limit: int | None,
    schema: pa.Schema | None,
) -> pa.RecordBatchReader:
    """Pushes down what it can, and lets pyarrow decide on the rows that are left."""
    # Importing these takes longer than most queries.
    from pyarrow import acero, compute

    if not isinstance(expression, compute.Expression):
        raise TypeError(f"filter must be SQL text or a pyarrow expression, not a {type(expression).__name__}")
    condition, tested = _analyse(expression)
    result = dataset.scan(columns, None, 0, schema).schema
    if tested is None:
        tested = list(dict.fromkeys((dataset.schema if schema is None else schema).names + dataset.schema.names))
    inputs = dataset.scan(tested, None, 0, schema).schema
    inputs = pa.schema(field.with_type(_WITHOUT_VIEWS.get(field.type.id, field.type)) for field in inputs)
    pa.Table.from_batches([], inputs).filter(expression)  # Reports a mistake in the expression now.
    candidates = dataset.scan(list(dict.fromkeys(result.names + tested)), superset(condition, inputs), None, schema)

    def passing(batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = batch.select(tested)
        columns = pa.Table.from_batches([columns if columns.schema == inputs else columns.cast(inputs)])
        source = acero.Declaration("table_source", acero.TableSourceNodeOptions(columns))
        project = acero.Declaration("project", acero.ProjectNodeOptions([expression]), [source])
        mask = project.to_table(use_threads=False).column(0).combine_chunks()
        batch = batch.select(result.names)
        return batch if mask.true_count == len(mask) else _native.select_rows(batch, mask)

    def batches() -> Iterator[pa.RecordBatch]:
        left = dataset.num_rows if limit is None else limit
        while left and (batch := next(candidates, None)) is not None:
            if rows := min(left, (batch := passing(batch)).num_rows):
                left -= rows
                yield batch.slice(0, rows)

    return pa.RecordBatchReader.from_batches(result, batches())


def _analyse(expression: pa.compute.Expression) -> tuple[Condition, list[str] | None]:
    """The expression as a condition, and the columns that it needs, or `None` if they are unknown."""
    try:
        _, (serialized,) = expression.__reduce__()
    except pa.ArrowNotImplementedError:  # It names a column by position, for example.
        return None, None
    constants = pa.ipc.open_file(serialized).get_batch(0)
    entries = iter(_native.schema_metadata(serialized.to_pybytes()))
    calls, columns = [_Call("", [])], []
    for key, value in entries:
        match key:
            case "call":
                calls.append(_Call(value, []))
                calls[-2].arguments.append(calls[-1])
            case "end":
                calls.pop()
            case "options":
                calls[-1].options = constants[int(value)][0]
            case "literal":
                calls[-1].arguments.append(constants[int(value)])
            case "field_ref" | "nested_field_ref":
                path = [value] if key == "field_ref" else [next(entries)[1] for _ in range(int(value))]
                calls[-1].arguments.append(path)
                columns.append(path[0])
            case _:
                return None, None
    return _condition(calls[0].arguments[0]), list(dict.fromkeys(columns))


def _condition(node: _Node) -> Condition:
    match node:
        case list(path):
            return Test(path, "=", pa.array([True]))
        case _Call("and_kleene" | "or_kleene" | "and" | "or" as name, terms):
            return Junction(name.startswith("and"), [_condition(term) for term in terms])
        case _Call("invert", [term]):
            return Not(_condition(term))
        case _Call(name, [left, right]) if name in _COMPARISONS:
            return comparison(left, _COMPARISONS[name], right)
        case _Call("is_valid", [list(path)]):
            return Not(Test(path, "null"))
        case _Call("is_null", [list(path)], options) if options is None or not options["nan_is_null"].as_py():
            return Test(path, "null")
        case _Call("is_in", [list(path)], pa.StructScalar() as options):
            return Test(path, "in", options["value_set"].values)
        case _Call(name, [list(path)], pa.StructScalar() as options) if name in _PATTERNS:
            pattern = options["pattern"].as_py()
            if isinstance(pattern, str) and not options["ignore_case"].as_py():
                return like(path, _PATTERNS[name], pattern)
    return None
