"""What a client may send, as JSON with a `type`. docs/play.md has both directions."""

from __future__ import annotations

from typing import Annotated

import msgspec

from .._base.errors import InputError
from ..games.engine.actions import ACTION_PARTS, SIZES

LONGEST_MESSAGE, LONGEST_NAME = 2048, 24  # bytes; characters
Short = Annotated[str, msgspec.Meta(max_length=64)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]


class Message(msgspec.Struct, tag=str.lower, forbid_unknown_fields=True):
    pass


class Join(Message):
    """`person` is true only from a page that no program drives."""

    name: Annotated[str, msgspec.Meta(max_length=LONGEST_NAME)] = ""
    agree: bool = False
    person: bool = False
    game: Short | None = None  # None for a new one
    side: Short | None = None
    skill: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


class Return(Message):
    key: Short


class Act(Message):
    """The latest for a `tick` is the one that is played. The next state gives its `serial` back.

    `touched` says whether a key, mouse or screen has been since the last one.
    """

    tick: Count
    action: list[int]
    serial: Count = 0
    hurry: bool = False
    touched: bool | None = None

    def __post_init__(self) -> None:
        if len(self.action) != len(SIZES):
            raise ValueError(f"an action has {len(SIZES)} parts")
        for name, choice, size in zip(ACTION_PARTS, self.action, SIZES, strict=True):
            if not 0 <= choice < size:
                raise ValueError(f"{name} must be from 0 to {size - 1}")


class Choose(Message):
    agree: bool | None = None
    heat: bool | None = None


class Ready(Message):
    pass


class Pause(Message):
    pass


class Leave(Message):
    pass


_DECODER = msgspec.json.Decoder(Join | Return | Act | Choose | Ready | Pause | Leave)


def read_message(data: str | bytes) -> Message:
    data = data.encode() if isinstance(data, str) else data
    if len(data) > LONGEST_MESSAGE:
        raise InputError(f"A message may be {LONGEST_MESSAGE} bytes long, and this was {len(data)}.")
    try:
        return _DECODER.decode(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"That message makes no sense: {str(error)[:200]}.") from None
