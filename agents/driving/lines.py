"""The driver's answers to JSON lines."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ...predictors.tracker.lines import Message, frame_in
from .driver import Driver

FRAME_KEYS = tuple(inspect.signature(Driver.update).parameters)[1:]


def drive(driver: Driver, request: Message) -> Message:
    frame, people = frame_in(request, FRAME_KEYS, ("people",)), driver.people
    if request.get("people") is not None:
        driver.people = request["people"]
    if request.get("reset"):
        driver.reset(request["reset"] == "match")
    if not frame:
        return {}
    try:
        commands = driver.update(**frame)
    except InputError:
        driver.people = people
        raise
    listed = [{name: _plain(value) for name, value in one._asdict().items()} for one in commands]
    return {"time": frame["time"], "commands": listed}


def _plain(value: Any) -> Any:
    return np.round(np.asarray(value, float), 6).tolist() if isinstance(value, np.ndarray | float) else value
