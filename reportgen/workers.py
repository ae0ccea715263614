"""Worker processes that start at once and never outlive their parent."""

import atexit
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from reportgen.quiet import quietly

# Imports and page layout make millions of objects that stay alive; scanning them often is wasted time.
_RARELY = (2_000_000, 2, 2)
_is_own_process = False


def take_over_process() -> None:
    """For the command line and for workers, where no code but ours runs."""
    global _is_own_process
    _is_own_process = True
    gc.set_threshold(*_RARELY)
    # The analyses use one BLAS thread. The others would spin while NumPy and SciPy are imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def is_alone() -> bool:
    """Whether no thread of a caller's can be disturbed by a change to the whole process."""
    return _is_own_process or threading.active_count() == 1


@contextmanager
def collecting_garbage_rarely() -> Iterator[None]:
    with ExitStack() as undo:
        if is_alone() and (usual := gc.get_threshold())[0]:
            undo.callback(gc.set_threshold, *usual)
            gc.set_threshold(*_RARELY)
        yield


def may_fork() -> bool:
    """A fork inherits the imports, which are most of a small report's time, but also any thread's locks."""
    if sys.platform != "linux":
        return False
    # The other threads of our own process are the idle pools of libraries, whose locks a worker never needs.
    return _is_own_process or len(list(Path("/proc/self/task").glob("*"))) == 1


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def workers(count: int, *, niceness: int = 0, forked: bool = False) -> Iterator[Executor]:
    """A pool of `count` processes; with none, work is done as it is submitted.

    `forked` is what `may_fork` said before an earlier pool started threads of its own.
    """
    is_allowed = not multiprocessing.current_process().daemon  # as a caller's own pool worker is not
    pool = _pool(count, niceness, forked or may_fork()) if count and is_allowed else _InPlace()
    try:
        with _interrupt_put_off(), quietly():  # Python warns of those threads
            pool.submit(int)  # starts the processes
        yield pool
    except BaseException:
        # A failure need not wait for their work. Python 3.14 is the first to offer this as kill_workers.
        for process in list((getattr(pool, "_processes", None) or {}).values()):
            process.terminate()
        raise
    finally:
        pool.shutdown()


def die_with_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C is the parent's to report
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _interrupt_put_off() -> Iterator[None]:
    """Ctrl-C during a fork would be dropped by its hooks, or leave a worker that the pool does not know."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    caught: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if caught:
            signal.raise_signal(signal.SIGINT)


def _start_worker(parent: int, niceness: int) -> None:
    with suppress(AttributeError, OSError):  # Windows has no such call
        os.nice(niceness)
    gc.freeze()  # scanning what a fork inherits would copy its pages
    atexit.register(gc.freeze)  # and its parent waits for it to exit
    take_over_process()
    die_with_parent(parent)


def _pool(count: int, niceness: int, forked: bool) -> Executor:
    if forked:
        return ProcessPoolExecutor(
            count, multiprocessing.get_context("fork"), _start_worker, (os.getpid(), niceness)
        )
    # Unlike a spawn, loky does not run the caller's script again.
    from joblib.externals import loky

    return loky.ProcessPoolExecutor(count, initializer=_start_worker, initargs=(os.getpid(), niceness))


class _InPlace(Executor):
    def submit(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(work(*args, **kwargs))
        return future
