"""The target apart from what the offset explains, with which no label or feature should be credited."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reportgen.context import Context, shared
from reportgen.sample import Sample, is_constant
from reportgen.table import Floats, Table

# It multiplies the target or adds to it. Under any other link it cannot be taken out of a single row.
OffsetKind = Literal["exposure", "shift", "other"]
_WIDEST = 50  # range of log exposures, past which the rates may overflow


@dataclass(frozen=True)
class NetOfOffset:
    """A mean over `sample` is the one that its rows would have at the mean exposure, or the mean offset."""

    sample: Sample
    kind: OffsetKind | None = None  # None if no offset tells the rows apart
    centre: float = 0.0  # the offset of the mean exposure, or the mean offset

    def restored(self, values: Floats, offsets: Floats) -> Floats:
        """From values of the net target to predictions of the target, for rows with these offsets."""
        if self.kind == "exposure":
            return np.asarray(values * np.exp(offsets - self.centre))
        return values + offsets - self.centre if self.kind == "shift" else values


def offsets_of(context: Context, table: Table) -> Floats:
    offset = context.model.offset
    return np.zeros(len(table)) + (0 if offset is None else offset.evaluate(table))


@shared
def net_of_offset(context: Context) -> NetOfOffset:
    sample, link, offsets = context.sample, context.model.link, offsets_of(context, context.table)
    if is_constant(offsets):
        return NetOfOffset(sample)
    is_separable = link == "identity" or (link == "log" and np.ptp(offsets) < _WIDEST)
    # The offset of a classifier is that of its last class.
    if not is_separable or context.main.output < len(context.model.classes or ()) - 1:
        return NetOfOffset(sample, "other")
    if link == "identity":
        centre = sample.mean(offsets)
        return NetOfOffset(replace(sample, target=sample.target - offsets + centre), "shift", centre)
    centre = float(offsets.max() + np.log(sample.mean(np.exp(offsets - offsets.max()))))
    exposure = np.exp(offsets - centre)
    rates = replace(sample, target=sample.target / exposure, weights=sample.counts * exposure)
    return NetOfOffset(rates, "exposure", centre)


def r2_of_offset(context: Context) -> float | None:
    """That of the offset with an intercept and no feature, on the test rows if there are any."""
    net, test, tested = net_of_offset(context), context.main.test, context.loaded.test_sample
    if net.kind not in ("exposure", "shift"):
        return None
    table, sample = (context.table, context.sample) if test is None or tested is None else (test, tested)
    level = np.full(len(sample), net.sample.mean(net.sample.target))
    return sample.r_squared(net.restored(level, offsets_of(context, table)))
