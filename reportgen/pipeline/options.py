"""How a build runs. None of it changes a byte of the report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    jobs: int
    force: bool = False
    trust: bool = False
    scheduler: str | None = None
    progress: bool = False
