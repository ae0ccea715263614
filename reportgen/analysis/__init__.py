"""One file per statistic: numbers only, with no drawing and no I/O."""
