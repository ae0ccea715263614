"""Sums of leaves for every row and point, from one walk per row that forks where a swept column is split.

A leaf is reached by runs of neighbouring points, so it is recorded as a step up where a run starts and a
step down where it ends. The sums are integers, so the NumPy walk and the compiled one agree to the bit.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reportgen.models.trees.ensemble import Ensemble, Nodes
from reportgen.table import Floats

Sums = NDArray[np.int64]

MASK_POINTS = 63  # the bits of a mask, less one for the last step down
_SECONDS_PER_VISIT = 8e-8  # in NumPy
_PATIENCE_SECONDS = 0.6  # about what loading the compiled walk takes; compiling it takes a few seconds
_ONE = np.uint64(1)

_seconds_in_numpy = 0.0


@dataclass(frozen=True)
class Job:
    rows: Floats  # (columns, rows)
    points: Floats  # (columns, points)
    owner: NDArray[np.int64]  # the setting that each column belongs to, or -1
    counts: Sequence[int]  # of each setting's points
    summed: bool = False  # over the rows


def leaf_sums(ensemble: Ensemble, job: Job) -> list[Sums]:
    """For each setting, sums shaped (outputs, points, rows), with a single row if they are summed."""
    walk = walk_compiled if _worth_compiling(ensemble, job) else walk_in_numpy
    pieces: list[list[Sums]] = [[] for _ in job.counts]
    for start in range(0, max(job.counts), MASK_POINTS):
        live = [setting for setting, count in enumerate(job.counts) if count > start]
        owner = np.full(len(job.counts) + 1, -1)
        owner[live] = range(len(live))
        counts = [min(job.counts[setting] - start, MASK_POINTS) for setting in live]
        points = np.ascontiguousarray(job.points[:, start : start + MASK_POINTS])
        steps = walk(ensemble, Job(job.rows, points, owner[job.owner], counts, job.summed))
        for point in range(1, max(counts)):  # several times faster than cumsum along this axis
            steps[:, :, point] += steps[:, :, point - 1]
        for setting, sums, count in zip(live, steps, counts, strict=True):
            pieces[setting].append(sums[:, :count])
    return [parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1) for parts in pieces]


def _worth_compiling(ensemble: Ensemble, job: Job) -> bool:
    """Stay in NumPy until the time spent there, by estimate, would have paid for loading Numba."""
    global _seconds_in_numpy
    visits = job.rows.shape[1] * len(ensemble.nodes.roots) * np.log2(2 * ensemble.leaves_per_tree)
    _seconds_in_numpy += _SECONDS_PER_VISIT * visits * len(job.counts)
    return _seconds_in_numpy > _PATIENCE_SECONDS or "reportgen.models.trees.kernel" in sys.modules


def _start(ensemble: Ensemble, job: Job) -> tuple[Sums, NDArray[np.uint64]]:
    shape = (len(job.counts), len(ensemble.base), max(job.counts) + 1, 1 if job.summed else job.rows.shape[1])
    return np.zeros(shape, dtype=np.int64), np.array([2**count - 1 for count in job.counts], dtype=np.uint64)


def walk_compiled(ensemble: Ensemble, job: Job) -> Sums:
    from reportgen.models.trees.kernel import walk

    levels = 64
    while True:
        steps, full = _start(ensemble, job)
        own = np.zeros_like(steps[0, :, 0])
        lists = np.empty((levels, job.rows.shape[1]), dtype=np.uint32)
        stack, masks = np.empty((levels, 2), dtype=np.int64), np.empty((levels, len(full)), dtype=np.uint64)
        scratch = lists, stack, masks, np.zeros(len(full) + 1, dtype=np.uint64)
        if walk(tuple(ensemble.nodes), job.rows, job.points, job.owner, full, steps, own, scratch):
            steps[:, :, 0] += own
            return steps
        levels *= 4


def walk_in_numpy(ensemble: Ensemble, job: Job) -> Sums:
    """All trees and rows at once, a level at a time, for one setting after another."""
    nodes, (steps, full) = ensemble.nodes, _start(ensemble, job)
    for setting, mask in enumerate(full):
        tree, row = np.divmod(np.arange(len(nodes.roots) * job.rows.shape[1]), job.rows.shape[1])
        node, reached = nodes.roots[tree], np.full(len(tree), mask)
        while len(node):
            if (done := nodes.left[node] < 0).any():
                places = nodes.outputs[tree[done]], row[done] * (not job.summed)
                _add_leaves(steps[setting], *places, reached[done], nodes.value[node[done]])
                tree, row, node, reached = (each[~done] for each in (tree, row, node, reached))
            column = nodes.column[node]
            to_left = reached * _goes_left(nodes, node, job.rows[column, row])
            if len(forks := np.flatnonzero(job.owner[column] == setting)):
                splits, places_in_splits = np.unique(node[forks], return_inverse=True)
                sides = _goes_left(nodes, splits[:, np.newaxis], job.points[nodes.column[splits]])
                masks = sides @ (_ONE << np.arange(sides.shape[1], dtype=np.uint64))
                to_left[forks] = reached[forks] & masks[places_in_splits]
            lefts, rights = np.flatnonzero(to_left), np.flatnonzero(to_left != reached)
            child = np.concatenate([nodes.left[node[lefts]], nodes.right[node[rights]]])
            reached = np.concatenate([to_left[lefts], (reached ^ to_left)[rights]])
            tree, row = (each[np.concatenate([lefts, rights])] for each in (tree, row))
            node = nodes.roots[tree] + child
    return steps


def _goes_left(nodes: Nodes, node: np.ndarray, values: Floats) -> NDArray[np.bool_]:
    threshold, missing = nodes.threshold[node], np.isnan(values)
    left = values <= threshold
    if len(nodes.members) > 1:
        first = nodes.first_member[node]
        code = np.where(first < 0, 1, np.where((values >= 0) & (values < threshold), values, threshold))
        left = np.where(first < 0, left, nodes.members[first + code.astype(np.intp)])
    return np.where(missing, nodes.missing_left[node], left) if missing.any() else left


def _add_leaves(steps: Sums, output: np.ndarray, row: np.ndarray, reached: np.ndarray, value: Sums) -> None:
    _, points, rows = steps.shape
    edges, place = reached ^ (reached << _ONE), output * (points * rows) + row
    while len(edges):
        point = np.bitwise_count((edges - _ONE) & ~edges).astype(np.intp)
        for part, leaves in enumerate(value.T):
            np.add.at(steps.reshape(-1), place + (part * points + point) * rows, leaves)
        more = np.flatnonzero(edges := edges & (edges - _ONE))
        edges, place, value = edges[more], place[more], -value[more]
