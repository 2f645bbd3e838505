"""A pyarrow or Polars filter gives that library's own answer, and is pushed down where that is safe."""

import datetime as dt
import math
import operator
import random
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import vortical
from polars.testing import assert_frame_equal
from vortical import _arrow_filter, _polars

EPOCH = dt.datetime.fromtimestamp(0, ZoneInfo("Europe/Paris"))
LITERALS = {
    "id": [-1, 9_000, 20_000.5],
    "small": [0, 200, 300, 60.5],
    "big": [2**53, -1],
    "single": [0.1, 0.0, -0.0, 2, math.inf, math.nan],
    "double": [0.1, 0.0, -0.0, 2, math.inf, math.nan],
    "word": ["", "apple", "b", "🦀"],
    "flag": [True, False],
    "day": [dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 12)],
    "moment": [EPOCH, EPOCH + dt.timedelta(microseconds=500)],
    "price": [Decimal("1.5"), Decimal("1.505"), 1],
    "kind": ["high", "absent"],
}
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
PIECES = ["a", "50%", "_", "\\", "ó", ""]


def comparisons(column):
    return [compare(column(name), value) for name in LITERALS for value in LITERALS[name] for compare in COMPARISONS]


def sets():
    return [(name, values[:1] + extra) for name, values in LITERALS.items() for extra in ([], [None])]


def with_combinations(leaves):
    """The leaves, their negations, and seeded trees of them."""
    rng = random.Random(1)

    def tree(depth):
        node = (
            rng.choice([operator.and_, operator.or_])(tree(depth - 1), tree(depth - 1)) if depth else rng.choice(leaves)
        )
        return ~node if rng.random() < 0.3 else node

    return leaves + [~leaf for leaf in leaves] + [tree(rng.randint(1, 3)) for _ in range(100)]


@pytest.fixture
def small(table, out):
    vortical.write(table[::30], out)
    return table[::30], out


def test_pyarrow_filters_agree_with_pyarrow(small):
    def accepted(expression):
        try:
            return table.filter(expression) is not None
        except pa.ArrowException:
            return False

    (table, path), field = small, pc.field
    leaves = comparisons(field) + [field(name).isin(values) for name, values in sets()]
    leaves += [field(name).is_null(nan_is_null=nan) for name in table.column_names for nan in (False, True)]
    leaves += [
        match(field("word"), piece, ignore_case=ignore_case)
        for match in (pc.starts_with, pc.ends_with, pc.match_substring)
        for piece in PIECES
        for ignore_case in (False, True)
    ]
    leaves += [
        field("flag"),
        field("point", "x") == 1,
        field("point", "y").is_valid(),
        pc.less(pc.scalar(5), field("small")),
    ]
    leaves += [field("small") > field("id"), field("id") * 2 == 60, field("id").cast(pa.string()) == "30"]
    leaves += [field("double").is_nan(), field("word") == pa.scalar(None, pa.string()), pc.scalar(True)]
    file = vortical.open(path)
    for expression in filter(accepted, [field(1) > 9, *with_combinations(list(filter(accepted, leaves)))]):
        assert file.scan("id", expression).read_all() == table.filter(expression).select(["id"]), expression


def test_polars_filters_agree_with_polars(small):
    def answer(frame, predicate):
        try:
            return frame.filter(predicate).select("id").collect()["id"].to_list()
        except pl.exceptions.PolarsError:
            return None

    ours, theirs, col = vortical.scan_polars(small[1]), pl.DataFrame(small[0]).lazy(), pl.col
    leaves = comparisons(col) + [
        col(name).is_in(values, nulls_equal=same) for name, values in sets() for same in (False, True)
    ]
    leaves += [test(col(name)) for name in small[0].column_names for test in (pl.Expr.is_null, pl.Expr.is_not_null)]
    leaves += [col("small").is_between(3, 90, closed) for closed in ("both", "left", "right", "none")]
    text = col("word").str
    leaves += [test(piece) for piece in PIECES for test in (text.starts_with, text.ends_with)]
    leaves += [text.contains(piece, literal=True) for piece in PIECES] + [text.contains("^a.")]
    leaves += [col("flag"), col("point").struct.field("x") == 1, col("small") > col("id"), col("word").eq_missing("")]
    leaves += [(col("small") & 1) == 1, col("id").cast(pl.String) == "30"]
    for predicate in with_combinations([leaf for leaf in leaves if answer(theirs, leaf) is not None]):
        assert answer(ours, predicate) == answer(theirs, predicate), predicate


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("compare", COMPARISONS)
def test_timestamps_of_another_unit_than_the_literal(unit, compare, out):
    table = pa.table({"at": pa.array([-1001, -1, 0, 1, 999, 1000, 1001], pa.timestamp(unit))})
    vortical.write(table, out)
    for moment in (dt.datetime(1970, 1, 1, microsecond=micros) for micros in (0, 1, 1000)):
        expression = compare(pc.field("at"), moment)
        assert vortical.read(out, filter=expression) == table.filter(expression)
        for literal in moment, pl.lit(moment, pl.Datetime("ms")), pl.lit(moment, pl.Datetime("ns")):
            predicate = compare(pl.col("at"), literal)
            theirs = pl.DataFrame(table).lazy().filter(predicate).collect()
            assert_frame_equal(vortical.scan_polars(out).filter(predicate).collect(), theirs)


def test_an_enum_keeps_its_own_order(out):
    vortical.write(pl.DataFrame({"size": pl.Series(["s", "m", "l"], dtype=pl.Enum(["s", "m", "l"]))}), out)
    assert vortical.scan_polars(out).filter(pl.col("size") > "m").collect()["size"].to_list() == ["l"]


@pytest.mark.parametrize(
    "query",
    [
        lambda frame: frame,
        lambda frame: frame.select(pl.len()),
        lambda frame: frame.select("word", "id").head(10),
        lambda frame: frame.head(100).filter(pl.col("small") > 100),
        lambda frame: frame.filter(pl.col("small") > 100).head(100).select("tags"),
        lambda frame: frame.filter(pl.col("id") < 0),
        lambda frame: frame.filter(pl.col("id") > 5).select(pl.len()),
        lambda frame: frame.with_row_index().filter(pl.col("word") == "apple").tail(5),
        lambda frame: frame.group_by("kind").agg(pl.col("price").sum(), pl.col("double").max()).sort("kind"),
        lambda frame: frame.join(frame.filter("flag"), on="id").sort("id"),
    ],
)
def test_polars_queries_agree_with_parquet(query, path, parquet):
    assert_frame_equal(query(vortical.scan_polars(path)).collect(), query(pl.scan_parquet(parquet)).collect())


def test_a_limit_counts_the_rows_that_pass_a_pyarrow_filter(table, path):
    odd = pc.bit_wise_and(pc.field("id"), 1) == 1
    for limit in 0, 3, 10**6:
        assert vortical.open(path).scan("id", odd, limit).read_all() == table.select(["id"]).filter(odd)[:limit]


def test_pyarrow_filters_work_on_views(out):
    vortical.write({"word": pa.array(["a", None, "b"], pa.string_view()), "n": [1, 2, 3]}, out)
    for expression in pc.field("word") == "b", pc.field("word").isin(["b"]), pc.field("n") > 2:
        assert vortical.read(out, filter=expression).to_pylist() == [{"word": "b", "n": 3}]


def test_simple_filters_are_pushed_down_whole(table, path, monkeypatch):
    """Fails when a new version of either library spells its expressions differently, which only costs speed."""
    pushed = []
    for module in _arrow_filter, _polars:
        superset = module.superset
        monkeypatch.setattr(module, "superset", lambda *given, real=superset: pushed.append(real(*given)) or pushed[-1])
    file = vortical.open(path)

    def assert_exact(rows):
        assert sum(map(len, file._dataset().scan([], pushed.pop(), None, None))) == len(rows) < len(table)

    for name in "id", "big", "word", "flag", "day", "price", "kind":
        value = LITERALS[name][0]
        assert_exact(vortical.read(path, "id", pc.field(name) == value))
        assert_exact(vortical.scan_polars(path).filter(pl.col(name) == value).collect())
    field, col = pc.field, pl.col
    for expression, predicate in [
        ((field("double") < 0.1) | field("small").is_null(), (col("double") < 0.1) | col("small").is_null()),
        (field("word").isin(["apple", "500"]), col("word").is_in(["apple", "500"])),
        (pc.starts_with(field("word"), "ap"), col("word").str.starts_with("ap")),
        (field("moment") > EPOCH, col("moment") > EPOCH),
        (~(field("point", "x") == 1), ~(col("point").struct.field("x") == 1)),
        ((field("small") >= 3) & (field("small") <= 9), col("small").is_between(3, 9)),
    ]:
        assert_exact(vortical.read(path, "id", expression))
        assert_exact(vortical.scan_polars(path).filter(predicate).collect())
