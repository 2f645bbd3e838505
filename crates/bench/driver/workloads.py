"""The filters of workloads.json."""

import datetime
import json
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import pyarrow as pa

OPERATORS = {"=": operator.eq, "<": operator.lt, ">": operator.gt, ">=": operator.ge}


@dataclass
class Query:
    """A projection and the comparisons (column, operator, literal) that a row must all pass."""

    name: str
    columns: list[str]
    where: list[tuple[str, str, Any]]

    def expression(self, schema: pa.Schema, column: Callable[[str], Any], literal: Callable[[pa.Scalar], Any]) -> Any:
        """The filter in a library's own expressions, with each literal in the type of its column."""
        terms = (
            OPERATORS[op](column(name), literal(pa.scalar(value, schema.field(name).type)))
            for name, op, value in self.where
        )
        return reduce(operator.and_, terms)

    def sql(self) -> str:
        def literal(value: Any) -> str:
            return str(value) if isinstance(value, int | float) else "'" + str(value).replace("'", "''") + "'"

        return " AND ".join(f'"{column}" {op} {literal(value)}' for column, op, value in self.where)


def queries(table: str) -> list[Query]:
    def dates(entry: dict[str, Any]) -> Any:
        return datetime.date(1970, 1, 1) + datetime.timedelta(entry["days"]) if "days" in entry else entry

    workloads = json.loads((Path(__file__).parents[1] / "workloads.json").read_text(), object_hook=dates)
    return [Query(**query) for query in workloads[table]]
