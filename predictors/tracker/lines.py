"""JSON lines: one request in, one reply out."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from ..._base.errors import InputError
from .frames import entries
from .tracker import Tracker

LONGEST_LINE = 1 << 20  # bytes
FRAME_KEYS = tuple(inspect.signature(Tracker.update).parameters)[1:]
ANSWERS = ("points", "places", "density", "cells")
Message = dict[str, Any]


def serve(requests: BinaryIO, answer: Callable[[Message], Message]) -> Iterator[Message]:
    """Yield a reply to each line that is not blank. A bad one gets an "error", and the rest carry on."""
    for number, line in enumerate(_lines(requests), 1):
        reply: dict[str, Any] = {}
        try:
            request = _parse(line)
            if request is None:
                continue
            if "id" in request:
                reply["id"] = request["id"]
            reply |= answer(request)
        except InputError as error:
            reply["error"] = f"Line {number}: {error}"
        yield reply


def _lines(stream: BinaryIO) -> Iterator[bytes | None]:
    """Yield each line, or None for one that is too long, which is never held in memory."""
    while line := stream.readline(LONGEST_LINE):
        fits = True
        while len(line) == LONGEST_LINE and not line.endswith(b"\n"):
            line, fits = stream.readline(LONGEST_LINE), False
        yield line if fits else None


def _parse(line: bytes | None) -> dict[str, Any] | None:
    if line is None:
        raise InputError(f"it is longer than {LONGEST_LINE} bytes. Send one frame a line.")
    try:
        text = line.decode("utf-8-sig").strip()
        if not text:
            return None
        request = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON in UTF-8 ({error}). Send one object a line.") from None
    if not isinstance(request, dict):
        raise InputError("it is not a JSON object. Send one object a line.")
    if isinstance(request.get("id"), float | list | dict):
        raise InputError("id must be a whole number or a string.")
    return request


def frame_in(request: Message, frame_keys: Sequence[str], other_keys: Sequence[str]) -> Message:
    """Check the request's keys, and return its frame, which may be empty."""
    keys = (*frame_keys, "reset", *other_keys, "id")
    for key in request.keys() - set(keys):
        raise InputError(f"{key[:40]!r} is not a key. The keys are {', '.join(keys)}.")
    frame = {key: request[key] for key in frame_keys if request.get(key) is not None}
    if frame and not {"time", "teammates"} <= frame.keys():
        raise InputError("a frame needs time and teammates.")
    if not isinstance(request.get("reset", False), bool) and request["reset"] != "match":
        raise InputError('reset must be true or false, or "match".')
    return frame


def track(tracker: Tracker, request: Message) -> Message:
    frame = frame_in(request, FRAME_KEYS, ("want", "forecast"))
    wanted = entries("want", request.get("want", ["points"] if frame else []))
    if any(name not in ANSWERS for name in wanted):
        raise InputError(f"want lists what to reply with: any of {', '.join(ANSWERS)}.")
    if request.get("reset"):
        tracker.reset(request["reset"] == "match")
    if frame:
        tracker.update(**frame)
    reply: dict[str, Any] = {"time": frame["time"]} if frame else {}
    for name in wanted:
        answer = getattr(tracker, name)()
        is_table = isinstance(answer, dict)
        reply[name] = (
            {place: round(mass, 4) for place, mass in answer.items()} if is_table else _rounded(answer)
        )
    if request.get("forecast") is not None:
        reply["forecast"] = _rounded(tracker.forecast(request["forecast"]))
    return reply


def _rounded(values: np.ndarray) -> list[Any]:
    return values.astype(np.float64).round(6).tolist()
