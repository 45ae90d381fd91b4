"""Run independent jobs here, on several processes, or on a Ray cluster, with the same results."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import psutil

Result = TypeVar("Result")
_WATCH_SECONDS = 0.2


def run_jobs(
    function: Callable[..., Result],
    jobs: Sequence[tuple[Any, ...]],
    workers: int = 1,
    ray_address: str | None = None,
) -> Iterator[Result]:
    """Yield `function(*job)` for each job, in order, as they finish."""
    if ray_address is not None:
        from .cluster import run_on_ray

        yield from run_on_ray(function, jobs, ray_address)
    elif workers == 1 or len(jobs) <= 1:
        yield from (function(*job) for job in jobs)
    else:
        from joblib import Parallel, delayed

        # joblib replaces a worker that has grown, as by importing torch, and warns though no job is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        # Memory-mapped arguments would be read-only arrays, for which every kernel compiles again.
        parallel = Parallel(
            workers, return_as="generator", max_nbytes=None, initializer=end_with, initargs=(os.getpid(),)
        )
        yield from parallel(delayed(function)(*job) for job in jobs)


def run_aside(function: Callable[[], None]) -> None:
    """Call a module's function in a silent process that nobody waits for, if there is a core to spare."""
    from joblib import cpu_count

    if cpu_count() < 2 or not sys.executable or getattr(sys, "frozen", False):
        return
    code = (
        f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import end_with; end_with({os.getpid()});"
        f"from {function.__module__} import {function.__name__} as function; function()"
    )
    nowhere = subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, "-c", code], stdin=nowhere, stdout=nowhere, stderr=nowhere)
    threading.Thread(target=process.wait, daemon=True).start()


def end_with(parent: int) -> None:
    """Make this helper process end when `parent` does, even if that is killed outright."""

    def watch() -> None:
        while os.getppid() == parent and psutil.pid_exists(parent):  # Windows keeps the id of a dead parent
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
