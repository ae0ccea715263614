import polars as pl
import pytest

from reportgen.present.wording import Wording
from reportgen.sections import descriptives


def test_rows_used_are_described_and_gaps_counted_as_read(analyse, trial):
    frame = trial.with_columns(
        pl.when(pl.int_range(72) > n).then(pl.col(c)) for c, n in (("soil", 2), ("dose", 4))
    )
    soil, dose, *kinds = analyse(frame, ["soil", "dose", "kind"]).descriptives
    used, found = frame.drop_nulls(), soil.summaries[0]
    assert (soil.missing, dose.missing, found.n) == (3, 5, 67)
    expected = used["soil"].mean(), used["soil"].std(), used["soil"].median()
    assert (found.mean, found.sd, found.median) == pytest.approx(expected)
    assert {row.level: row.summaries[0].n for row in kinds} == dict(used["kind"].value_counts().rows())


def test_a_classifier_gets_a_column_for_each_class(analyse, prose, trial):
    frame = trial.with_columns(y=(pl.col("y") > 3).cast(int))
    [soil] = analyse(frame, ["soil"], link="logit").descriptives
    means = frame.group_by("y").agg(pl.mean("soil")).sort("y")["soil"].to_list()
    assert [part.mean for part in soil.summaries[1:]] == pytest.approx(means)
    assert f"1 (n = {frame['y'].sum()})" in prose(frame, ["soil"], link="logit")


def test_whole_weights_count_as_repeated_rows(analyse, trial):
    frame = trial.with_columns(w=pl.col("size").cast(int))
    repeated = frame.select(pl.all().repeat_by("w").explode())
    first, second = (
        vars(results.descriptives[0].summaries[0]) | {"n": 0}
        for results in (analyse(frame, ["dose"], weights="w"), analyse(repeated, ["dose"]))
    )
    assert first == pytest.approx(second)


def test_a_dates_statistics_are_recorded_as_dates(analyse, trial):
    frame = trial.with_columns(day=(18_262 + 2 * pl.int_range(72)).cast(pl.Int32).cast(pl.Date))
    results = analyse(frame, ["day"])
    records = descriptives.tables(results, Wording(results))["descriptives"].records
    assert [records[key] for key in ("min", "mean", "n")] == [["2020-01-01"], ["2020-03-12"], [72]]
    assert records["sd"] == pytest.approx([frame["day"].cast(int).std()])
