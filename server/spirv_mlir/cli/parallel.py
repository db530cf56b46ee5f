"""Runs one function over many files, on all cores where that is worth starting them."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from spirv_mlir.text.files import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")

# A forked worker starts with our imports done. Elsewhere forking is unsafe or missing.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_BYTES_WORTH_A_WORKER = {"fork": 100_000, "spawn": 1_000_000}
# Documents are cyclic and the collector is off, so those of finished files are freed by hand.
_BYTES_BETWEEN_COLLECTIONS = 2_000_000
_BATCH_BYTES = 30_000
# What any file costs, however short, in bytes of text that would cost as much.
_FILE_OVERHEAD = 500
_MAX_WORKERS = 61  # Windows can wait for no more.

_uncollected_bytes = 0


def default_jobs() -> int:
    # A pool of processes often hangs under Wine, and has not been seen to work on Windows itself.
    if sys.platform == "win32":
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _run_batch(function: Callable[[Job], Result], batch: tuple[list[Job], int]) -> list[Result]:
    global _uncollected_bytes
    jobs, size = batch
    if _uncollected_bytes > _BYTES_BETWEEN_COLLECTIONS:
        gc.collect()
        _uncollected_bytes = 0
    _uncollected_bytes += size
    return [function(job) for job in jobs]


def _batches(jobs: Sequence[Job], sizes: Sequence[int]) -> list[tuple[list[Job], int]]:
    batches: list[tuple[list[Job], int]] = []
    for job, size in zip(jobs, sizes):
        members, total = batches.pop() if batches and batches[-1][1] + size < _BATCH_BYTES else ([], 0)
        batches.append(([*members, job], total + size + _FILE_OVERHEAD))
    return batches


def _start_worker() -> None:
    import multiprocessing
    import signal
    import threading

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C, once.
    threading.Thread(target=follow_parent, daemon=True).start()


def map_files(
    function: Callable[[Job], Result], jobs: Sequence[Job], sizes: Sequence[int], limit: int | None = None
) -> Generator[Result]:
    """Yields the results in order. `sizes` are in bytes. Closing the generator stops the workers."""
    batches = _batches(jobs, sizes)
    weights = [size for _, size in batches]
    affordable = 1 + (sum(weights) - max(weights, default=0)) // _BYTES_WORTH_A_WORKER[START_METHOD]
    workers = min(limit or default_jobs(), affordable, len(batches), _MAX_WORKERS)
    if workers > 1 and (yield from _map_in_workers(function, batches, workers)):
        return
    for batch in batches:
        yield from _run_batch(function, batch)


def _map_in_workers(
    function: Callable[[Job], Result], batches: list[tuple[list[Job], int]], workers: int
) -> Generator[Result, None, bool]:
    """Returns False, having yielded nothing, where the system cannot start workers."""
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    try:
        try:
            pool = ProcessPoolExecutor(workers, multiprocessing.get_context(START_METHOD), _start_worker)
            pending = [pool.submit(_run_batch, function, batch) for batch in batches][::-1]
        except (OSError, NotImplementedError):
            return False
        while pending:
            yield from pending.pop().result()
        pool.shutdown()
        return True
    except BrokenProcessPool:
        raise InputError("a worker process died, perhaps for lack of memory; try `--jobs 1`") from None
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
