"""Sharing jobs among threads, with a caller who works too while they wait."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def begin_jobs(
    work: Callable[[Job], Result], jobs: Iterable[Job], helpers: Executor | None
) -> Callable[[], list[Result]]:
    """Hand `jobs` to the `helpers`. The function does those that none has begun, and gives all results."""
    begun = [(job, helpers.submit(work, job) if helpers else None) for job in jobs]

    def finish() -> list[Result]:
        own = {at: work(job) for at, (job, future) in enumerate(begun) if not future or future.cancel()}
        return [
            future.result() if future and at not in own else own[at] for at, (_, future) in enumerate(begun)
        ]

    return finish


def share_jobs(work: Callable[[Job], Result], jobs: Iterable[Job], helpers: Executor | None) -> list[Result]:
    """Return `work(job)` for each of at least one job, in order."""
    first, *others = jobs
    finish = begin_jobs(work, others, helpers)
    return [work(first), *finish()]


def standing_helpers(count: int) -> Executor | None:
    """Return this many threads, which last as long as the process."""
    return _threads_of(os.getpid(), count) if count else None


@cache
def _threads_of(process: int, count: int) -> Executor:
    """Threads do not survive a fork, so each process has its own."""
    return ThreadPoolExecutor(count)
