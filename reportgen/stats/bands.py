"""Rows in bands of about equal size by a value, with no tie split."""

import numpy as np

from reportgen.sample import Sample
from reportgen.table import Floats, Integers

FIFTHS, _MOST_BANDS = 5, 9
_SLACK = 0.04  # a fifth of 26 rows may hold 23% of them


def are_fifths(shares: Floats) -> bool:
    return len(shares) == FIFTHS and bool(np.all(np.abs(shares - 1 / FIFTHS) <= _SLACK))


def bands_of(values: Floats, sample: Sample) -> Integers | None:
    """Each row's band from the lowest: fifths or, where ties prevent that, the most even of up to nine.

    None if there are under five distinct values, or the bands would be very uneven.
    """
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < FIFTHS:
        return None
    counts = sample.counts
    codes = np.searchsorted(sample.quantiles(values, np.arange(1, FIFTHS) / FIFTHS), values)
    if not are_fifths(np.bincount(codes, counts) / counts.sum()):
        sizes = np.bincount(places, counts)
        middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
        # Tied rows go together to the band that holds their middle.
        splits = (np.unique(middles * n // 1, return_inverse=True)[1] for n in range(FIFTHS, _MOST_BANDS + 1))
        codes = min(splits, key=lambda split: _unevenness(np.bincount(split, sizes).astype(float)))[places]
    rows = np.bincount(codes)
    return codes if len(rows) >= FIFTHS - 1 and rows.min() >= rows.mean() / 2 else None


def _unevenness(sizes: Floats) -> float:
    """Only a clear gain is worth more bands, which have fewer rows to test."""
    return 0.0 if are_fifths(sizes / sizes.sum()) else round(float(sizes.max() / sizes.min()), 1)
