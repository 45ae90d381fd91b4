"""Jobs on Ray, which is kept from sending anything off the machine when it is started here."""

from __future__ import annotations

import os
import site
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

from .errors import InputError
from .folders import cache_folder

Result = TypeVar("Result")
LOCAL = "local"


def run_on_ray(
    function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], address: str
) -> Iterator[Result]:
    """Yield `function(*job)` for each job, in order."""
    with _connected(address) as ray:
        from ray import cloudpickle

        def call(*pickled: bytes) -> Result:
            # Ray would hand over arrays read-only; plain pickles give each job its own.
            return function(*map(cloudpickle.loads, pickled))

        distinct = {id(argument): argument for job in jobs for argument in job}
        stored = {key: ray.put(cloudpickle.dumps(argument)) for key, argument in distinct.items()}
        remote = ray.remote(call)
        for pending in [remote.remote(*(stored[id(argument)] for argument in job)) for job in jobs]:
            try:
                yield ray.get(pending)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from None


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    if not find_spec("ray"):
        raise InputError("A Ray address needs Ray. Install fogstrike with its `ray` extra.")
    if not address.strip():
        raise InputError(f"The Ray address is empty. Give auto, {LOCAL} or HOST:PORT.")
    if address == "auto":  # as Ray does, so that "local" is known here too
        address = os.environ.get("RAY_ADDRESS") or address
    with ExitStack() as stack:
        private = (
            _private_settings(stack.enter_context(tempfile.TemporaryDirectory())) if address == LOCAL else {}
        )
        with patch.dict(os.environ, private):
            import ray

            if not ray.is_initialized():
                # With a TPU among its resources, Ray would ask Google's metadata service about it.
                options = {"include_dashboard": False, "resources": {"TPU": 0}} if private else {}
                stack.callback(ray.shutdown)
                try:
                    ray.init(address=address, log_to_driver=False, **options)
                except (ConnectionError, ValueError) as error:
                    raise InputError(f"Cannot join a Ray cluster at {address!r}: {error}") from None
        yield ray


def _private_settings(home: str) -> dict[str, str]:
    """Return the environment variables under which Ray listens on loopback and reports to nobody.

    Statistics or not, Ray asks the cloud providers' metadata addresses where it is, unless its home
    folder has this file. So it gets a home of its own, which also takes its token.
    """
    (Path(home) / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n", encoding="utf-8")
    return {
        "HOME": home,
        "USERPROFILE": home,
        "PYTHONUSERBASE": site.getuserbase(),
        "FOGSTRIKE_CACHE": str(cache_folder()),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback, on every system
    }
