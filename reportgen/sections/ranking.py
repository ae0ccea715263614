"""Which label of one column does best within the labels of another, such as methods on datasets."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np

from reportgen import limits
from reportgen.charts.types import Chart, CriticalDifference
from reportgen.context import Context
from reportgen.errors import InputError
from reportgen.present.drawn import drawn
from reportgen.present.formats import p_value, significant
from reportgen.present.measures import COUNT, Measure, Unit
from reportgen.present.ranking_tables import pairwise_table, standings_table, write_rank
from reportgen.present.results_grid import ResultsGrid, results_table
from reportgen.present.tabular import SHOWN_ROWS, Tabular
from reportgen.present.wording import Wording, slugs
from reportgen.sections.validation import held_out
from reportgen.stats.rank_tests import ALPHA, friedman
from reportgen.stats.ranking import (
    BlockCells,
    Ranking,
    Regret,
    Standing,
    block_ranks,
    cliques,
    compare_pairs,
    mean_of_known,
    paired_means,
    ranks_on_other_blocks,
    regrets,
)
from reportgen.study.ranking import LOWER_IS_BETTER
from reportgen.study.schema import Study
from reportgen.table import Floats, or_none
from reportgen.values import around

NEEDS_NO_MODEL = True
_UNASKED_LABELS, _UNASKED_DIFFERENCES = 100, 5_000_000  # beside a model, only a cheap ranking comes unasked
_MOST_UNLABELLED = 1 / 3  # of the rows; a label that is written once for two seeds leaves half
_DRAWN_LABELS, _DRAWN_OF_MANY, _NAMED_PAIRS = 30, 20, 3


@dataclass(frozen=True, kw_only=True)
class Result:
    ranking: Ranking | None = None
    ranked_cells: ResultsGrid | None = drawn()


def compute(context: Context) -> Result:
    study, target = context.study, context.sample.target
    if not (columns := study.ranked_columns) or not (cells := _cells(context, *columns)):
        return Result()
    is_asked = bool(study.ranking or not study.model)
    better = _better(study, is_asked)
    sign = 1 if better == "higher" else -1
    means = cells.means(target)
    ranks = block_ranks(sign * means)
    ranked = np.where(np.isnan(ranks), np.nan, means)
    mean_ranks, mean_values = mean_of_known(ranks), mean_of_known(ranked)
    order = np.lexsort((-sign * mean_values, mean_ranks.round(10)))
    labels, complete = [cells.labels[at] for at in order], np.isfinite(means).all(axis=1)
    firsts = np.sum(ranks == np.fmin.reduce(ranks, axis=1, keepdims=True), axis=0)
    counts = (each[order].tolist() for each in (firsts, np.isfinite(means).sum(axis=0)))
    statistic, p = friedman(ranks[complete]) or (None, None)
    ranking = Ranking(
        within=columns[0],
        among=columns[1],
        better=better,
        is_asked=is_asked,
        blocks=len(means),
        complete_blocks=int(complete.sum()),
        ranked_blocks=int(np.isfinite(ranks).any(axis=1).sum()),
        most_replicates=int(cells.counts.max()),
        standings=tuple(
            map(Standing, labels, or_none(mean_ranks[order]), or_none(mean_values[order]), *counts)
        ),
        friedman=statistic,
        friedman_p=p,
        pairs=compare_pairs(means[:, order], labels, sign),
        regret=_regret(context, cells, columns[0], sign * means, ranks, sign) if study.model else None,
        unlabelled_rows=cells.unlabelled_rows,
    )
    shown = (or_none(each[:, order]) for each in (means, cells.deviations(means)))
    return Result(ranking=ranking, ranked_cells=ResultsGrid(cells.blocks, labels, *shown))


def _cells(context: Context, within: str, among: str) -> BlockCells | None:
    """None where nothing can be ranked, which is an error if the study asks for it."""
    study = context.study
    cells = BlockCells(context.loaded.labels[within], context.loaded.labels[among], context.sample)
    blocks, labels = cells.shape
    differences = blocks * labels * (labels - 1) // 2
    if (study.ranking or not study.model) and cells.unlabelled_rows > _MOST_UNLABELLED * len(context.sample):
        raise InputError(
            f"ranking: {cells.unlabelled_rows:,} of the {len(context.sample):,} rows lack their {within!r} "
            f"or {among!r} label, and cannot be ranked. If a label is written once for several rows, fill it "
            "down; else delete those rows."
        )
    if study.ranking:
        if not cells.are_crossed:
            raise InputError(
                f"ranking: {among!r} cannot be ranked within {within!r}. Each needs two labels or more, and "
                "labels that occur with several of the other's. Check among and within."
            )
        limits.enforce(labels, limits.RANKED_LABELS, f"ranking.among: {among!r}", "labels")
        limits.enforce(differences, limits.RANKED_DIFFERENCES, "The ranking", "paired differences")
    most = (
        (_UNASKED_LABELS, _UNASKED_DIFFERENCES)
        if study.model and not study.ranking
        else (limits.RANKED_LABELS, limits.RANKED_DIFFERENCES)
    )
    return cells if labels <= most[0] and differences <= most[1] and cells.are_crossed else None


def _regret(
    context: Context, cells: BlockCells, within: str, scores: Floats, ranks: Floats, sign: int
) -> Regret | None:
    if not context.sample.sd or (found := held_out(context).get(within)) is None:
        return None
    predicted = cells.means(context.loaded.clipped(found.outputs[context.main.output]))
    has_choice = np.isfinite(scores).sum(axis=1) > 1
    by_model, by_rank, by_lot = (
        regrets(scores[has_choice], preferences[has_choice])
        for preferences in (sign * predicted, -ranks_on_other_blocks(ranks), np.zeros(scores.shape))
    )
    [saving], [margin] = map(or_none, paired_means((by_rank - by_model)[np.newaxis]))
    return Regret(float(by_model.mean()), float(by_rank.mean()), float(by_lot.mean()), around(saving, margin))


def measures(result: Result, words: Wording) -> Iterator[Measure]:
    if not (ranking := result.ranking) or not ranking.is_asked:
        return
    best, names = ranking.standings[0], slugs(row.label for row in ranking.standings)
    yield Measure("ranking.complete", ranking.complete_blocks, COUNT)
    yield Measure("ranking.friedman", ranking.friedman, Unit(write_rank, None))
    yield Measure("ranking.friedman_p", ranking.friedman_p, Unit(significant, None))
    yield Measure("ranking.best_rank", best.mean_rank, Unit(write_rank, None))
    for row in ranking.standings:
        about, unit = ("ranking", row.label), Unit(write_rank, len(names))
        yield Measure(f"rank.{names[row.label]}", row.mean_rank, unit, about=(*about, "mean_rank"))
        yield Measure(f"rank.{names[row.label]}.mean", row.mean, words.target_unit, about=(*about, "mean"))
    for way in ("by_model", "by_rank", "by_lot") if ranking.regret else ():
        yield Measure(f"regret.{way}", getattr(ranking.regret, way), words.target_unit)


def in_chapter(result: Result, _: Wording) -> bool:
    return bool(result.ranking and result.ranking.is_asked)


def _is_shown(ranking: Ranking, words: Wording) -> bool:
    return ranking.is_asked or "ranking" in (words.study.output.sections or ())


def _diagram(ranking: Ranking) -> tuple[CriticalDifference, bool]:
    """Also whether its bars join every pair that cannot be told apart."""
    ranks = {row.label: row.mean_rank for row in ranking.standings if row.mean_rank is not None}
    labels = list(ranks)[: _DRAWN_OF_MANY if len(ranks) > _DRAWN_LABELS else None]
    apart = {frozenset((pair.first, pair.second)) for pair in ranking.pairs if pair.differs}
    drawn = {label: round(ranks[label], 9) for label in labels}  # so that ties are equal
    bars = tuple(cliques(drawn, apart))
    joined = {frozenset(pair) for bar in bars for pair in combinations(bar, 2)}
    is_whole = (joined | apart).issuperset(map(frozenset, combinations(labels, 2)))
    return CriticalDifference(tuple(labels), tuple(drawn.values()), bars), is_whole


def charts(result: Result, words: Wording) -> dict[str, Chart | None]:
    ranking = result.ranking
    return {"critical_difference": _diagram(ranking)[0]} if ranking and _is_shown(ranking, words) else {}


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    if not (ranking := result.ranking):
        return {}
    found = {"ranking": standings_table(ranking, words), "pairwise": pairwise_table(ranking, words)}
    if result.ranked_cells and _is_shown(ranking, words):
        footer = {
            "Mean": [words.units(row.mean) if row.mean is not None else "" for row in ranking.standings],
            "Mean rank": [write_rank(row.mean_rank) if row.mean_rank else "" for row in ranking.standings],
        }
        headers = words.label(ranking.within), words.label(ranking.among)
        pick = max if ranking.better == "higher" else min
        found["results"] = results_table(result.ranked_cells, headers, footer, pick, words.units)
    return dict(found)


def facts(result: Result, words: Wording) -> dict[str, Any]:
    if not (ranking := result.ranking):
        return {}
    best, sign = ranking.standings[0], 1 if ranking.better == "higher" else -1
    tested = [pair for pair in ranking.pairs if pair.p is not None]
    differing = [pair for pair in tested if pair.differs]
    # A test that parts the best from another can still favour the other, over the blocks that both have.
    parted = [pair for pair in ranking.against_best if pair.differs]
    upsets = [p.second for p in parted if p.losses > p.wins and sign * (p.difference or 0) < 0]
    most_shared = max(pair.wins + pair.ties + pair.losses for pair in ranking.pairs)
    by_mean = max(
        (row for row in ranking.standings if row.mean is not None), key=lambda r: sign * (r.mean or 0)
    )
    is_another = words.units(by_mean.mean) != words.units(best.mean) and ranking.complete_blocks > 1
    return {
        "leaders": [
            row for row in ranking.standings if abs((row.mean_rank or 0) - (best.mean_rank or 0)) < 1e-9
        ],
        "level_with_best": [
            pair.second for pair in ranking.against_best if pair.p is not None and not pair.differs
        ],
        "never_met_best": [pair.second for pair in ranking.against_best if pair.p is None],
        "behind_best": [pair.second for pair in parted if pair.second not in upsets],
        "ahead_of_best": upsets,
        "leader_blocks": ranking.ranked_blocks if ranking.complete_blocks > 1 else best.blocks,
        "best_by_mean": by_mean if is_another else None,
        "tested_pairs": len(tested),
        "differing_pairs": len(differing),
        "few_differing_pairs": differing if len(differing) <= _NAMED_PAIRS else [],
        "too_few_to_test": not any(p.differs for p in tested)
        and len(tested) * 2.0 ** (1 - most_shared) >= ALPHA,
        "lists_pairs": 1 < len(ranking.pairs) <= SHOWN_ROWS,
        "lists_results": (grid := result.ranked_cells)
        and _is_shown(ranking, words)
        and grid.shown[0] == grid.blocks,
        "results_are_cut": grid and grid.shown[:2] != (grid.blocks, grid.labels),
        "diagram_is_whole": _diagram(ranking)[1],
        "friedman_p": p_value(ranking.friedman_p).lstrip("<"),
    }


def warnings(result: Result, words: Wording) -> Iterator[str]:
    ranking, columns = result.ranking, words.study.ranked_columns
    if not ranking and columns and not words.has_model:
        yield (
            f"Nothing was ranked: {columns[1]!r} has too many labels, or is not crossed with "
            f"{columns[0]!r}. Set among and within under [ranking]."
        )
    if ranking and ranking.is_asked and ranking.unlabelled_rows:
        yield (
            f"Left out of the ranking {ranking.unlabelled_rows:,} of {words.results.data.rows_used:,} rows, "
            f"for want of their {ranking.within!r} or {ranking.among!r} label."
        )
    if ranking and ranking.is_asked and ranking.complete_blocks < ranking.blocks / 2:
        rarest = min(ranking.standings, key=lambda row: row.blocks)  # often a misspelt one
        basis = "rest on those" if ranking.complete_blocks > 1 else "rest on different ones"
        yield (
            f"Only {ranking.complete_blocks:,} of {ranking.blocks:,} {ranking.within!r} labels have every "
            f"{ranking.among!r} label, and the mean ranks {basis}. The rarest is {rarest.label!r}, "
            f"with {rarest.blocks:,}."
        )


def _assumes_higher(result: Result, words: Wording) -> bool:
    settings = words.study.ranking
    return in_chapter(result, words) and not (settings and "better" in settings.model_fields_set)


def _better(study: Study, is_asked: bool) -> Literal["higher", "lower"]:
    """A ranking that was asked for does not guess against the target's own name."""
    if study.ranking and "better" in study.ranking.model_fields_set:
        return study.ranking.better
    if not LOWER_IS_BETTER.search(study.data.target):
        return "higher"
    if is_asked:
        raise InputError(
            f"ranking.better: by its name, less {study.data.target!r} may be better. "
            'Under [ranking], set better = "lower" or "higher".'
        )
    return "lower"


def notes(result: Result, words: Wording) -> Iterator[str]:
    if (ranking := result.ranking) and _assumes_higher(result, words):
        yield (
            f"Ranked {ranking.among!r} within {ranking.within!r}, taking higher "
            f"{words.results.data.target!r} as better. Set among, within and better under [ranking]."
        )
