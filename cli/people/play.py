"""`fogstrike play`: a person plays in a window, and their rounds are stored."""

from __future__ import annotations

import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..._base.errors import InputError
from ..._base.folders import cache_folder
from .._outputs import ROUNDS, check_outputs
from .._shared import JsonFlag, console, emit, output

if TYPE_CHECKING:
    from ...rounds import Rounds


def play(
    game: Annotated[str, typer.Option(help="defuse, deathmatch or course.")] = "defuse",
    map_name: Annotated[
        str | None, typer.Option("--map", help="A stored map, a drawing, or a bundled name.")
    ] = None,
    level: Annotated[int | None, typer.Option(help="In the course, a level from 1 to 100.")] = None,
    role: Annotated[str | None, typer.Option("--as", help="Your side or slot, such as ct or t_2.")] = None,
    mates: Annotated[str, typer.Option("--with", help="The bot that plays your teammates.")] = "scripted",
    against: Annotated[
        list[str] | None, typer.Option(help="The bot that plays opponents. Several take turns by slot.")
    ] = None,
    belief: Annotated[
        str | None, typer.Option(help="A model's name or a stored belief, as an overlay.")
    ] = None,
    senses: Annotated[str, typer.Option(help="all, or sight to play without sounds.")] = "all",
    rules: Annotated[Path | None, typer.Option(help="A TOML or JSON file of the game's rules.")] = None,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many rounds.")] = None,
    name: Annotated[
        str | None, typer.Option(help="Your name in the rounds. By default a random one.")
    ] = None,
    speed: Annotated[float, typer.Option(min=0.1, max=12, help="Times real time.")] = 1.0,
    seed: Annotated[int | None, typer.Option(min=0, help="The same seed gives the same spawns.")] = None,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="The rounds file to write or add to.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Play with keyboard and mouse, under fog, with and against bots."""
    from ..._base.text import read_settings
    from ...play.session import Session, seat_person
    from ...rounds import Rounds
    from ...viewer.frames.window import fitting_size

    size, name = fitting_size(), name or _lasting_name()
    out = out or Path("played") / f"{game}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}.parquet"
    check_outputs((out, ROUNDS), reads=[map_name, mates, belief, rules, *(against or ())])
    settings = read_settings(rules) if rules else {}
    console.print("Setting up. The first start compiles the game, and may take a few minutes.")
    opponents = against or ["scripted"]
    env = seat_person(
        game,
        map_name,
        level=level,
        role=role,
        mates=mates,
        opponents=opponents,
        belief=belief,
        senses=senses,
        settings=settings,
    )
    earlier, played = _earlier_rounds(out), Rounds()
    for one in Session(env, name, speed=speed, size=size).rounds(count, seed):
        played += [one]
        (earlier + played).save(out)
    stored = f"{len(played)} round{'s' * (len(played) != 1)} of {name} to {out}"
    output(as_json).print(f"Wrote {stored}." if len(played) else "No round was finished, so none is stored.")
    emit({"path": out if len(played) else None, "rounds": len(played), "player": name}, as_json)


def _earlier_rounds(path: Path) -> Rounds:
    """What a file already holds."""
    from ...rounds import Rounds, read_rounds
    from ...rounds.storage import holds_stored_rounds

    if path.exists() and not (path.is_file() and holds_stored_rounds(path)):
        raise InputError(
            f"{path} exists, and is not a file of stored rounds to add to. Give -o another name."
        )
    return read_rounds(path) if path.exists() else Rounds()


def _lasting_name() -> str:
    """A random name that stays the same on this computer, so that opponent models can know a player."""
    file, name = cache_folder() / "player-name.txt", f"player-{uuid.uuid4().hex[:6]}"
    with suppress(OSError, ValueError):
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(name, encoding="utf-8")
        name = file.read_text(encoding="utf-8").strip() or name
    return name


def register(app: typer.Typer) -> None:
    app.command()(play)
