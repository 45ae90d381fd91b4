"""Run independent jobs here, on several processes, or on a Ray cluster, with the same results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from .errors import InputError

Result = TypeVar("Result")


def run_jobs(
    function: Callable[..., Result],
    jobs: Sequence[tuple[Any, ...]],
    workers: int = 1,
    ray_address: str | None = None,
) -> Iterator[Result]:
    """Yield `function(*job)` for each job, in order, as they finish."""
    if ray_address is not None:
        yield from _run_on_ray(function, jobs, ray_address)
    elif workers == 1 or len(jobs) <= 1:
        yield from (function(*job) for job in jobs)
    else:
        from joblib import Parallel, delayed

        # Memory-mapped arguments would be read-only arrays, for which every kernel compiles again.
        parallel = Parallel(workers, return_as="generator", max_nbytes=None)
        yield from parallel(delayed(function)(*job) for job in jobs)


def _run_on_ray(
    function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], address: str
) -> Iterator[Result]:
    try:
        import ray
        from ray import cloudpickle
    except ImportError:
        raise InputError("A Ray address needs Ray. Install fogstrike with its `ray` extra.") from None

    def call(*pickled: bytes) -> Result:
        # Ray would hand over arrays read-only; plain pickles give each job its own.
        return function(*map(cloudpickle.loads, pickled))

    connected = ray.is_initialized()
    if not connected:
        try:
            ray.init(address=address, log_to_driver=False)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"No Ray cluster answers at {address!r}: {error}") from None
    try:
        distinct = {id(argument): argument for job in jobs for argument in job}
        stored = {key: ray.put(cloudpickle.dumps(argument)) for key, argument in distinct.items()}
        remote = ray.remote(call)
        for pending in [remote.remote(*(stored[id(argument)] for argument in job)) for job in jobs]:
            try:
                yield ray.get(pending)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from None
    finally:
        if not connected:
            ray.shutdown()
