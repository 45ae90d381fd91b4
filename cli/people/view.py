"""`fogstrike view`: rounds as a replay page or a GIF."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..._base.errors import InputError
from .._outputs import REPLAY, check_outputs
from .._shared import JsonFlag, emit, output

if TYPE_CHECKING:
    from ...rounds import Rounds

RoundsMapOption = Annotated[
    str | None,
    typer.Option("--map", help="The rounds' map. A bundled map or a course level is found without it."),
]
BeliefsOption = Annotated[
    list[str] | None,
    typer.Option(help="A stored belief, a model's name or module:Class. Repeat it for more."),
]
TrainOption = Annotated[
    Path | None, typer.Option(help="Rounds to fit named models on, in place of scripted play.")
]


def view(
    rounds: Annotated[Path, typer.Argument(help="Stored rounds, a log, or a folder of logs.")],
    out: Annotated[Path, typer.Option("-o", "--out", help="The .html page or .gif to write.")],
    map_name: RoundsMapOption = None,
    belief: BeliefsOption = None,
    train: TrainOption = None,
    match: Annotated[str | None, typer.Option(help="Keep the matches whose id contains this.")] = None,
    number: Annotated[
        list[int] | None, typer.Option("--round", help="Keep the round of this number. Repeat it for more.")
    ] = None,
    senses: Annotated[str | None, typer.Option(help="sight or all: for named models and the page.")] = None,
    title: Annotated[str | None, typer.Option(help="The page's title.")] = None,
    side: Annotated[str | None, typer.Option(help="GIF: the side whose fog and belief to show.")] = None,
    width: Annotated[int, typer.Option(help="GIF: pixels across.")] = 640,
    speed: Annotated[float, typer.Option(help="GIF: times real time.")] = 5.0,
    start: Annotated[float, typer.Option(help="GIF: the first second.")] = 0.0,
    end: Annotated[float | None, typer.Option(help="GIF: the last second.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a replay page that works offline, or a GIF of one round."""
    from ..._base.files import atomic_path
    from ...rounds import read_rounds
    from ...viewer import replay_page, round_gif
    from .showing import map_of, named_beliefs

    check_outputs((out, REPLAY), reads=[rounds, map_name, train, *(belief or ())])
    kind = out.suffix.lower()
    if kind != ".gif" and (side, start, end) != (None, 0.0, None):
        raise InputError("--side, --start and --end are for a GIF. A page has its own controls for them.")
    chosen = _choose(read_rounds(rounds), rounds, match, number)
    game_map = map_of(chosen, map_name)
    game_map.check_rounds(chosen)
    if kind == ".gif" and len(chosen) > 1:
        raise InputError(f"A GIF shows one round, not {len(chosen)}. Pick it with --round and --match.")
    if kind == ".gif" and len(belief or ()) > 1:
        raise InputError("A GIF shows one belief. Give --belief once, or write an .html page.")
    beliefs = named_beliefs(belief or [], game_map, chosen[0], train, senses or "sight")
    if kind == ".gif":
        predictor = next(iter(beliefs.values()), None)
        gif = round_gif(game_map, chosen[0], side, predictor, width=width, speed=speed, start=start, end=end)
        with atomic_path(out) as temporary:
            temporary.write_bytes(gif)
    else:
        replay_page(game_map, chosen, beliefs, senses=senses, title=title).save(out)
    size = out.stat().st_size
    output(as_json).print(
        f"Wrote {out} ({len(chosen)} round{'s' * (len(chosen) != 1)}, {size / 1e6:.1f} MB)."
    )
    emit({"path": out, "rounds": len(chosen), "beliefs": list(beliefs), "bytes": size}, as_json)


def _choose(rounds: Rounds, path: Path, match: str | None, numbers: list[int] | None) -> Rounds:
    if match is not None:
        exact = match in rounds.matches
        kept = rounds.filter(lambda one: one.match == match if exact else match.lower() in one.match.lower())
        if not len(kept):
            raise InputError(f"{path} has no match like {match!r}. It has {', '.join(rounds.matches[:12])}.")
        rounds = kept
    present = {one.number for one in rounds}
    for number in numbers or ():
        if number not in present:
            raise InputError(
                f"{path} has no round {number}. Its numbers run from {min(present)} to {max(present)}."
            )
    return rounds.filter(lambda one: not numbers or one.number in numbers)


def register(app: typer.Typer) -> None:
    app.command()(view)
