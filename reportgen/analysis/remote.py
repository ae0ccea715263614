"""Batches in other processes, on this machine or on a Dask cluster, through joblib."""

import logging
import os
import pickle
from collections.abc import Callable, Generator, Sequence
from functools import lru_cache, partial
from typing import Any

import cloudpickle
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import ThreadpoolController

from reportgen.errors import InputError, ReportgenError
from reportgen.models.protocol import Model
from reportgen.workers import die_with_parent

CONNECT_SECONDS = 10
BATCH_SECONDS = 600  # joblib would wait for ever on a cluster that has lost its last worker


class _TransferError(ReportgenError):
    """The model cannot be rebuilt in another process."""


def in_processes(
    work: Callable[..., Any], model: Model, batches: Sequence[Any], workers: int, pre_dispatch: int | str
) -> Generator[Any, None, None]:
    """Stops short if the model cannot be sent, so that the caller can do the rest itself."""
    from joblib.externals.loky import BrokenProcessPool

    try:
        with parallel_config(
            "loky", inner_max_num_threads=1, initializer=die_with_parent, initargs=(os.getpid(),)
        ):
            parallel = Parallel(workers, return_as="generator", pre_dispatch=pre_dispatch, max_nbytes=None)
        packed = _pack(work, model)
        yield from parallel(delayed(_run_packed)(packed, batch) for batch in batches)
    except _TransferError:
        return
    except BrokenProcessPool as error:
        raise ReportgenError("A worker process died, perhaps for lack of memory. Try fewer jobs.") from error


def on_cluster(
    work: Callable[..., Any], model: Model, batches: Sequence[Any], address: str, pre_dispatch: int | str
) -> Generator[Any, None, None]:
    with _connect(address) as client:
        try:
            packed = _pack(work, model)
            _check_workers(client, address)
            with parallel_config("dask", client=client):
                parallel = Parallel(
                    -1, return_as="generator", pre_dispatch=pre_dispatch, timeout=BATCH_SECONDS
                )
            # A batch bound to its function travels with it. An argument is scattered, and dies with its worker.
            yield from parallel(delayed(partial(_run_packed, packed, batch))() for batch in batches)
        except ReportgenError:
            raise
        except Exception as error:
            raise ReportgenError(
                f"The Dask cluster at {address} did not finish the work: {error!r}"
            ) from error


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('A scheduler needs Dask. Install it with: pip install ".[dask]"') from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its failures arrive as exceptions too
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Check the address, such as tcp://host:8786."
        ) from error


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError as error:
        raise InputError(
            f"The Dask scheduler at {address} has no worker. Start one with `dask worker`."
        ) from error
    try:
        client.run(lambda: __import__("reportgen.analysis.remote").__name__)
    except ImportError as error:
        raise InputError(f"Install reportgen on every worker of {address}: {error}") from error


def _pack(work: Callable[..., Any], model: Model) -> bytes:
    try:
        return cloudpickle.dumps((work, model))
    except Exception as error:
        raise _TransferError(f"The model cannot be sent to a worker: {error!r}") from error


@lru_cache(maxsize=1)
def _unpack(packed: bytes) -> tuple[Callable[..., Any], Model]:
    try:
        work, model = pickle.loads(packed)
    except Exception as error:
        raise _TransferError(f"A worker cannot load the model: {error!r}") from error
    ThreadpoolController().limit(limits=1, user_api="blas")
    return work, model


def _run_packed(packed: bytes, batch: Any) -> Any:
    work, model = _unpack(packed)
    return work(model, batch)
