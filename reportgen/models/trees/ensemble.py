"""The one form into which every library's trees are read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.models.protocol import Scale
from reportgen.table import Floats

MOST_ROWS = 2**14  # in one walk, which sums their leaves and ranks their values in 16 bits
_VALUE_BITS = 48  # with the rows' 14, that fills a signed 64-bit integer


class UnsupportedError(Exception):
    """The model has a trait that the exact path does not cover."""


@dataclass(frozen=True)
class Tree:
    """Nodes numbered from the root, 0. A leaf has a left child of -1; values up to `threshold` go left."""

    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    value: np.ndarray  # (nodes, outputs of this tree)
    output: int = 0  # the first output to which it adds
    # For a split on categories: whether each code goes left and, last, whether any other code does.
    members: Mapping[int, NDArray[np.bool_]] = field(default_factory=dict)


class Nodes(NamedTuple):
    """All trees end to end. A child's number counts from its tree's root."""

    roots: NDArray[np.int64]
    outputs: NDArray[np.int64]
    left: NDArray[np.int32]
    right: NDArray[np.int32]
    column: NDArray[np.int32]
    threshold: Floats  # for a split on categories, the number of codes that it lists
    missing_left: NDArray[np.bool_]
    first_member: NDArray[np.int32]  # -1 unless it splits on categories
    members: NDArray[np.bool_]
    value: NDArray[np.int64]  # in whole units, so that sums are exact and their order cannot matter


@dataclass(frozen=True)
class Ensemble:
    """`link(y) = base + sum of leaves * unit / divisor`."""

    nodes: Nodes
    unit: float
    divisor: float
    base: Floats
    link: Scale  # identity, log, logit or softmax
    single_precision: bool  # features are compared as float32
    tolerance: float  # of its own predictions

    @classmethod
    def of(
        cls,
        trees: Sequence[Tree],
        base: Sequence[float] | Floats,
        link: Scale = "identity",
        *,
        divisor: float = 1.0,
        single_precision: bool = False,
        tolerance: float = 1e-9,
    ) -> "Ensemble":
        if not trees:
            raise UnsupportedError
        roots = np.cumsum([0, *(len(tree.left) for tree in trees[:-1])])

        def joined(name: str, dtype: type) -> np.ndarray:
            return np.concatenate([getattr(tree, name) for tree in trees], dtype=dtype, casting="unsafe")

        left, threshold, value = joined("left", np.int32), joined("threshold", float), joined("value", float)
        value *= (left < 0)[:, np.newaxis]
        reach = float(np.maximum.reduceat(np.abs(value).ravel(), roots * value.shape[1]).sum())
        if not math.isfinite(reach):
            raise UnsupportedError
        unit = math.ldexp(1, math.frexp(reach)[1] - _VALUE_BITS)
        first_member, members, start = np.full(len(left), -1, dtype=np.int32), [np.zeros(1, dtype=bool)], 1
        for root, tree in zip(roots, trees, strict=True):
            for node, listed in tree.members.items():
                first_member[root + node], threshold[root + node] = start, len(listed) - 1
                members.append(listed)
                start += len(listed)
        nodes = Nodes(
            roots.astype(np.int64),
            np.array([tree.output for tree in trees], dtype=np.int64),
            left,
            joined("right", np.int32),
            joined("column", np.int32),
            threshold,
            joined("missing_left", bool),
            first_member,
            np.concatenate(members),
            np.rint(np.divide(value, unit, out=value), out=value).astype(np.int64),
        )
        return cls(nodes, unit, divisor, np.array(base, dtype=float), link, single_precision, tolerance)

    @property
    def leaves_per_tree(self) -> float:
        return (len(self.nodes.left) / len(self.nodes.roots) + 1) / 2

    def for_last_class(self) -> "Ensemble":
        """From two outputs to one: the last class's probability or, under softmax, its log-odds."""
        nodes = self.nodes
        if self.link == "identity":
            return replace(self, nodes=nodes._replace(value=nodes.value[:, 1:].copy()), base=self.base[1:])
        outputs = np.repeat(nodes.outputs, np.diff(nodes.roots, append=len(nodes.left)))[:, np.newaxis]
        signs = 2 * (outputs + np.arange(nodes.value.shape[1])) - 1
        value = np.sum(nodes.value * signs, axis=1, keepdims=True)
        nodes = nodes._replace(value=value, outputs=0 * nodes.outputs)
        return replace(self, nodes=nodes, base=np.diff(self.base), link="logit")

    def margins(self, sums: np.ndarray, rows: int = 1) -> Floats:
        """From sums of leaves, with outputs on the first axis."""
        raw = sums / (self.divisor * rows / self.unit)
        if self.base.any():
            raw += self.base.reshape(-1, *[1] * (raw.ndim - 1))
        return raw

    def finish(self, sums: np.ndarray, rows: int = 1) -> Floats:
        """The predictions for such sums."""
        raw = self.margins(sums, rows)
        if self.link == "identity":
            return raw
        with np.errstate(over="ignore"):
            if self.link == "log":
                return np.exp(raw, out=raw)
            if self.link == "logit":
                np.exp(np.negative(raw, out=raw), out=raw)
                return np.reciprocal(np.add(raw, 1, out=raw), out=raw)
        np.exp(np.subtract(raw, raw.max(axis=0), out=raw), out=raw)
        return np.divide(raw, raw.sum(axis=0), out=raw)


def bits_of(words: np.ndarray) -> NDArray[np.bool_]:
    """A bit set of 32-bit words as a split's members, with every other code going right."""
    bits = np.unpackbits(np.asarray(words, dtype="<u4").view(np.uint8), bitorder="little")
    return np.append(bits, 0).astype(bool)
