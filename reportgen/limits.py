"""Sizes past which input is refused, each well above real use."""

GRID_POINTS = 1_000
