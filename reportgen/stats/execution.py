"""Where batches run: in this thread, in threads, in worker processes or on a Dask cluster."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Literal, TypeVar

from threadpoolctl import ThreadpoolController

from reportgen.errors import InputError
from reportgen.models.protocol import Model
from reportgen.workers import available_cores

Value = TypeVar("Value")

MOST_THREADS = 6  # for the exact paths, where more would add memory and little speed
QUIET_SECONDS = 1  # before a progress bar appears
ALONE_SECONDS = 1.5  # about what worker processes take to start, so a small job never waits for them

_blas_lock, _blas_limits, _blas_users = threading.Lock(), ExitStack(), 0
_blas_keeper: ThreadPoolExecutor | None = None


@dataclass(frozen=True)
class Execution:
    """How work is shared out. No number depends on it."""

    jobs: int = 1  # negative counts back from the number of cores, as in joblib
    scheduler: str | None = None
    progress: bool = False
    batch_size: int | Literal["auto"] = "auto"  # rows of the table per batch
    pre_dispatch: int | str = "2*n_jobs"
    title: str = "Partial dependence"  # of the progress bar

    def __post_init__(self) -> None:
        if self.jobs == 0:
            raise InputError("The number of jobs cannot be 0. Give 1 or more, or -1 for every core.")
        if self.batch_size != "auto" and (isinstance(self.batch_size, str | float) or self.batch_size < 1):
            raise InputError(f"batch_size is 'auto' or a number of rows, not {self.batch_size!r}.")

    @property
    def workers(self) -> int:
        return self.jobs if self.jobs > 0 else max(1, available_cores() + 1 + self.jobs)

    @property
    def threads(self) -> int:
        return min(self.workers, MOST_THREADS)

    def run(
        self, work: Callable[[Model, Any], Value], model: Model, batches: Sequence[Any]
    ) -> Iterator[Value]:
        """`work(model, batch)` for each batch, in order."""
        if self.scheduler:
            from reportgen.stats.remote import on_cluster

            outcomes = on_cluster(work, model, batches, self.scheduler, self.pre_dispatch)
        elif not model.is_exact:
            outcomes = self._predict(work, model, batches)
        else:
            outcomes = self.in_threads(partial(work, model), batches)
        with closing(outcomes):
            yield from _with_bar(outcomes, len(batches), self.title) if self.progress else outcomes

    def in_threads(self, work: Callable[[Any], Any], batches: Sequence[Any]) -> Any:
        """The exact paths release the GIL, and often finish before joblib would have been imported."""
        with one_blas_thread():
            if self.threads == 1 or len(batches) == 1:
                yield from map(work, batches)
                return
            pending: deque[Future[Any]] = deque()
            with ThreadPoolExecutor(self.threads) as pool:
                for batch in batches:
                    pending.append(pool.submit(work, batch))
                    if len(pending) > 2 * self.threads:
                        yield pending.popleft().result()
                yield from (future.result() for future in pending)

    def _predict(self, work: Callable[..., Any], model: Model, batches: Sequence[Any]) -> Any:
        """Threads for a model that is known to be safe in them, and else this thread or processes."""
        from joblib import Parallel, delayed

        from reportgen.stats.remote import in_processes

        with one_blas_thread():
            if model.thread_safe:
                threads = min(self.workers, len(batches))
                parallel = Parallel(threads, "threading", "generator", pre_dispatch=self.pre_dispatch)
                yield from parallel(delayed(work)(model, batch) for batch in batches)
                return
            done, deadline = 0, time.perf_counter() + ALONE_SECONDS
            while done < len(batches) and time.perf_counter() < deadline:
                yield work(model, batches[done])
                done += 1
            if self.workers > 1 and len(batches) > 2 * done:
                done += yield from in_processes(work, model, batches[done:], self.workers, self.pre_dispatch)
            yield from (work(model, batch) for batch in batches[done:])


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """How BLAS splits a product can change its last digit, and batches keep the cores busy already.

    The limit is the whole process's, so it is lifted only when the last of its users leaves.
    """
    global _blas_users, _blas_keeper
    with _blas_lock:
        # threadpoolctl lets only the thread that set a limit lift it, and any of several may leave last.
        if not _blas_users:
            _blas_keeper = ThreadPoolExecutor(1) if threading.active_count() > 1 else None
        libraries = _loaded_libraries(len(sys.modules))
        _as_keeper(lambda: _blas_limits.enter_context(libraries.limit(limits=1, user_api="blas")))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                with _blas_keeper or nullcontext():
                    _as_keeper(_blas_limits.close)


def _as_keeper(work: Callable[[], object]) -> object:
    return _blas_keeper.submit(work).result() if _blas_keeper else work()


@lru_cache(maxsize=1)
def _loaded_libraries(_modules: int) -> ThreadpoolController:
    """Finding them takes longer than a small sweep, and only an import can add one."""
    return ThreadpoolController()


def _with_bar(outcomes: Iterator[Value], total: int, title: str) -> Iterator[Value]:
    if not (sys.stderr and sys.stderr.isatty()):
        return outcomes
    from tqdm import tqdm

    return iter(tqdm(outcomes, title, total, leave=False, unit="batch", delay=QUIET_SECONDS))
